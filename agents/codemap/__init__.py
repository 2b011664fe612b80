"""What a repository holds and where, in few enough words for a prompt."""
