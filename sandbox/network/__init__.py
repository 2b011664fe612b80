"""The two ways out of a sandbox: package mirrors, and ports that the user has chosen."""
