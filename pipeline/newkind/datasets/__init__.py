"""Reading folders, label files and tables, and dividing their rows.

`listing` lists a session's *samples*, its images or a table's rows, through the `readers`. `index`
gives each a role (`roles`), applies a person's `decisions`, and adds it to the *ledger*: the table
of every sample so far, with its role and label.
"""
