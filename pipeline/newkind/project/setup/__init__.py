"""Making a project from the template, and upgrading one that an earlier release made."""
