"""The field's benchmark datasets, and the protocols that cut them into sessions."""
