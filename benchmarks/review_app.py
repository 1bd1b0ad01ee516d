"""What the two benchmarks of `newkind review` share: a project, and a client of its app."""

import io
import json
import socket
import threading
from contextlib import contextmanager, redirect_stdout
from urllib.request import urlopen

from newkind.params.file import load_params
from newkind.review.server import prepare
from newkind.stages import discover, extract, index, init, learn, scan


def run_stages():
    """The pipeline as far as the clusters, in this process."""
    params = load_params()
    with redirect_stdout(io.StringIO()):
        init.run(params)
        for name in params.chain:
            scan.run(params, name)
            index.run(params, name)
            for view in params.views:
                extract.run(params, name, view)
            learn.run(params, name)
        discover.run(params)


class Client:
    def __init__(self, address):
        self.address = address

    def __call__(self, endpoint, **arguments):
        with urlopen(f"{self.address}api/{endpoint}", json.dumps(arguments).encode()) as answer:
            return json.load(answer)


@contextmanager
def served():
    """The app on the working directory, once CLIP is ready to suggest names."""
    listener = socket.create_server(("127.0.0.1", 0))
    server, address = prepare(listener)
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        api = Client(address)
        while api("clusters")["names_coming"]:
            thread.join(0.5)
        yield api
    finally:
        server.should_exit = True
        thread.join()
