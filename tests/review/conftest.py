"""A project of drawn shapes, embedded by real CLIP; the app on it; and a browser on the app."""

import re
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from in_process import run_stages
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from newkind.params.file import editing_params
from newkind.project.data.samples import current_ledger
from newkind.project.editing.sessions import add_session
from newkind.project.setup.template import init_project
from newkind.review.server import make_server

PILE = {"circle": 16, "square": 12, "triangle": 14, "stripes": 12}
expect.set_options(timeout=30_000)


def draw(kind, path, rng):
    image = Image.new("RGB", (160, 160), tuple(rng.integers(215, 256, 3)))
    pen, (x, y), size = ImageDraw.Draw(image), rng.integers(5, 60, 2), rng.integers(60, 100)
    dark, bright = rng.integers(0, 60), rng.integers(170, 256)
    if kind == "circle":
        pen.ellipse([x, y, x + size, y + size], (bright, dark, dark))
    elif kind == "square":
        pen.rectangle([x, y, x + size, y + size], (dark, dark, bright))
    elif kind == "triangle":
        pen.polygon([(x, y + size), (x + size, y + size), (x + size / 2, y)], (dark, bright, dark))
    else:
        for left in range(-x, 160, size // 4):
            pen.line([left, 0, left + y, 160], (dark, dark, dark), size // 9)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """Circles and squares have labels. The pile's file names hold its truth, for the tests only."""
    root, rng = tmp_path_factory.mktemp("shapes"), np.random.default_rng(0)
    init_project(root)
    with chdir(root):
        for kind in ("circle", "square"):
            for number in range(6):
                draw(kind, Path(f"photos/{kind}/{number}-{kind}.png"), rng)
        kinds = rng.permutation([kind for kind, size in PILE.items() for _ in range(size)])
        for number, kind in enumerate(kinds):
            draw(kind, Path(f"photos/unlabelled/{number}-{kind}.png"), rng)
        with Image.open(next(Path("photos/unlabelled").glob("*-circle.png"))) as frame:
            frame.putpixel((0, 0), (250, 250, 250))
            frame.save("photos/unlabelled/twin-circle.png")
        with editing_params() as document:
            document["views"] = ["clip-vit-b32"]
            document["extract"]["precision"] = "exact"  # so few images repay no preparing
        add_session("first", Path("photos"))
        run_stages("discover")
    return root


class Project:
    """A copy of the original, in the working directory."""

    def ledger(self):
        """As another process would read it from disk, with each image's true `kind`."""
        ledger = current_ledger().set_index("id")
        return ledger.assign(kind=ledger.path.str.extract(r"-(\w+)\.png")[0])

    def ids(self, kind):
        return self.ledger().query("kind == @kind and role == 'pool'").index.tolist()

    def decisions(self):
        files = sorted(Path("data/accepted").glob("review-*.csv"))
        return pd.concat([pd.read_csv(file, keep_default_na=False) for file in files])

    @contextmanager
    def command(self, *options):
        """The real command, in a process of its own: (that process, the address that it prints)."""
        command = [sys.executable, "-c", "from newkind.cli import main; main()", "review"]
        with subprocess.Popen([*command, "--no-browser", *options], stdout=-1, text=True) as server:
            try:
                lines = (re.search(r"http://\S+", line) for line in server.stdout)
                yield server, next(filter(None, lines))[0]
            finally:
                server.kill()


@pytest.fixture
def project(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "shapes"))
    return Project()


@pytest.fixture
def serve():
    """Starts the app on the working directory, in this process so that CLIP is loaded once."""
    running = []

    def start():
        listener = socket.create_server(("127.0.0.1", 0))
        server, address = make_server(listener)
        running.append((server, threading.Thread(target=server.run, args=[[listener]])))
        running[-1][1].start()
        return address

    yield start
    for server, thread in running:
        server.should_exit = True
        thread.join()


@pytest.fixture
def visit(chromium):
    """Opens an address in a tab. Any script error, alert or request to elsewhere fails the test."""
    context, faults = chromium.new_context(viewport={"width": 1280, "height": 800}), []

    def open_tab(address, screen=""):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(address) or faults.append(r.url))
        page.goto(address + screen)
        return Tab(page).settled()

    yield open_tab
    context.close()
    assert not faults


class Tab:
    def __init__(self, page):
        self.page, self.tiles, self.title = page, page.locator(".tile"), page.locator("h1")

    def settled(self):
        self.page.wait_for_function(
            """() => (!document.body.ariaBusy || document.querySelector("dialog"))
                && document.querySelector("#screen").dataset.address === location.hash
                && !document.querySelector("[data-loading=no]")
                && [...document.querySelectorAll(".tile img")].every((image) => image.complete)"""
        )
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settled()

    def name(self, text):
        """Type into the open class picker, and wait until it has been acted on."""
        self.page.locator(".picker input").fill(text)
        self.press("Enter")

    def sees(self, text, where="body"):
        expect(self.page.locator(where)).to_contain_text(text)
        self.settled()

    def ids(self, selector=".tile"):
        """Of the images shown, with every frame of a burst."""
        frames = "all => all.flatMap((one) => one.dataset.ids.split(' '))"
        return self.page.locator(selector).evaluate_all(frames)


@pytest.fixture
def run():
    return lambda: run_stages("discover")
