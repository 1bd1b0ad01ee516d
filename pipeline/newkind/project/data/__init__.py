"""Reading a project's data: the user's files, their hashes, the samples and their vectors."""
