"""Reading folders, label files and tables, and dividing their rows."""
