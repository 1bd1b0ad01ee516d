"""A person's decisions: what to ask about, and how the answers are kept."""
