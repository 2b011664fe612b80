"""What people can do to runs. The command line and the server both call these."""
