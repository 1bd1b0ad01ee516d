"""The local web app in which a person labels, names and checks images."""
