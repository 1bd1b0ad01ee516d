"""The commands that change params.yaml: sessions, class names and archives."""
