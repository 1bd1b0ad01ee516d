"""Real projects, driven through the real commands."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

from newkind.cli import main
from newkind.params.file import editing_params

READ_AT_START = ("HF_HUB_OFFLINE", "PYTHONPATH")


class Project:
    def __init__(self, root, vector_cache):
        self.root = Path(root)
        self.env = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "NEWKIND_CACHE": str(vector_cache),
            "DVC_SITE_CACHE_DIR": str(self.root.with_name(f"{self.root.name}-dvc")),
            "GIT_CONFIG_GLOBAL": os.devnull,
            **{f"GIT_{who}_NAME": "test" for who in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{who}_EMAIL": "test@example.org" for who in ("AUTHOR", "COMMITTER")},
        }

    @classmethod
    def new(cls, root, vector_cache):
        """A copy of what `newkind init` makes, which starts DVC three times."""
        shutil.copytree(_blank(vector_cache), root, dirs_exist_ok=True)
        return cls(root, vector_cache)

    def __truediv__(self, path):
        return self.root / path

    def start(self, *command, **options):
        return subprocess.Popen(
            list(map(str, command)),
            cwd=self.root,
            env=os.environ | self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def run(self, *command, fails=False):
        """The command's output. A failure must be expected, and must show no traceback.

        Importing takes longer than most of newkind's commands, so they run in this process, unless
        a variable is set that only a new process would read. DVC and its stages never do.
        """
        if command[0] == "newkind" and self.env.keys().isdisjoint(READ_AT_START):
            output, failed = self._run_here(list(map(str, command)))
        else:
            process = self.start(*command)
            output, failed = process.communicate()[0], process.returncode != 0
        assert failed == fails, output
        assert "Traceback" not in output, output
        return output

    def _run_here(self, command):
        output, status = io.StringIO(), 0
        with (
            chdir(self.root),
            patch.dict(os.environ, self.env),
            patch.object(sys, "argv", command),
            redirect_stdout(output),
            redirect_stderr(output),
        ):
            try:
                main()
            except SystemExit as ending:
                status = ending.code
        return output.getvalue() + (status if isinstance(status, str) else ""), bool(status)

    def repro(self, *options):
        """The stages that ran after `check`, and the number of vectors that a network computed."""
        output = self.run("dvc", "repro", *options)
        embedded = sum(map(int, re.findall(r"(\d+) newly embedded", output)))
        return set(re.findall(r"Running stage '(.+)'", output)) - {"check"}, embedded

    def copy(self, root):
        shutil.copytree(self.root, root, symlinks=True)
        return Project(root, self.env["NEWKIND_CACHE"])

    def set(self, key, value):
        *sections, name = key.split(".")
        with editing_params(self / "params.yaml") as document:
            for section in sections:
                document = document[section]
            document[name] = value

    def commit(self):
        """Commit all but the photos."""
        self.run("git", "add", "--all", "--", ".", ":!photos")
        self.run("git", "commit", "--quiet", "--message", "Results")

    def files(self, *folders):
        folders = folders or (
            "data/listings",
            "data/manifests",
            "data/truth",
            "features",
            "models",
            "reports",
        )
        found = (file for folder in folders for file in (self / folder).rglob("*"))
        return {str(f.relative_to(self.root)): f.read_bytes() for f in found if f.is_file()}

    def table(self, path):
        with (self / path).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    @property
    def metrics(self):
        return json.loads((self / "reports/metrics.json").read_text())


@cache
def _blank(vector_cache):
    root = Path(mkdtemp(dir=vector_cache.parent))
    Project(root, vector_cache).run("newkind", "init", ".")
    return root


def place(source, target, rows=slice(None)):
    """Copy some of a folder's images."""
    target.mkdir(parents=True, exist_ok=True)
    for image in sorted(source.iterdir())[rows]:
        shutil.copy(image, target)


def write_table(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def tag(path):
    """Add a comment to a JPEG without encoding it again, as a photo manager does."""
    data = path.read_bytes()
    path.write_bytes(data[:2] + b"\xff\xfe\x00\x09keyword" + data[2:])
