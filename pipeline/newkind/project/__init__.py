"""A user's project: its sessions, a person's decisions, and what keeps its results current.

The command line, the stages and the web app all work through these modules. Unless a function
takes a `root`, it expects the project's root as the working directory.
"""
