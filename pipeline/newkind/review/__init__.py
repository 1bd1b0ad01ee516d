"""The local web app in which a person labels, names and checks images.

`server` passes the requests of the page in `static`, once `guard` has let them in, to `api`. That
reads and changes the project through `desk`, and has `screens` turn its state into JSON.
"""
