"""Following docs/tutorial.md as its reader does: save each program, and type each command."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from urllib.request import urlopen

import pandas as pd
from sklearn.datasets import load_digits

DOCS = Path(__file__).parents[2] / "docs"
NAMES = ["zero", "one", "two", "three", "four", "five"]
TRUTH = load_digits().target


def name_of(path):
    """What the reader sees in a practice image, whose file is named after its row."""
    return NAMES[TRUTH[int(Path(path).stem)]]


def follow(folder, look=lambda address: None):
    """Yield each command and its output. `look` is called with the review app's address."""
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "BROWSER": "true",
        "DVC_SITE_CACHE_DIR": str(folder / "dvc"),
        "GIT_CONFIG_GLOBAL": os.devnull,
        **{f"GIT_{who}_NAME": "reader" for who in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{who}_EMAIL": "reader@example.org" for who in ("AUTHOR", "COMMITTER")},
    }
    options = {"env": environment, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    page = (DOCS / "tutorial.md").read_text()
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "python":  # its first line is a comment that names the file
            (folder / block.split()[1]).write_text(block)
            continue
        for command in block.splitlines():
            if command.startswith("cd "):
                folder /= command.removeprefix("cd ")
            elif command == "newkind review":
                with subprocess.Popen(command.split(), cwd=folder, text=True, **options) as app:
                    try:
                        lines = (re.search(r"http://\S+", line) for line in app.stdout)
                        address = next(filter(None, lines))[0]
                        look(address)
                        name_clusters(address, folder)
                    finally:
                        app.kill()
            else:
                done = subprocess.run(command, shell=True, cwd=folder, text=True, **options)
                assert done.returncode == 0, f"{command}\n{done.stdout}"
                yield command, done.stdout


def name_clusters(address, project):
    """Name each digit that is a third or more of a cluster. Other images do not belong."""

    def ask(endpoint, **arguments):
        with urlopen(f"{address}api/{endpoint}", json.dumps(arguments).encode()) as answer:
            return json.load(answer)

    members = pd.read_csv(project / "reports/discovery/members.csv", index_col="id")
    names = members.path.map(name_of)
    for card in ask("clusters")["clusters"]:
        ids = [id_ for tile in ask("cluster", key=card["key"])["tiles"] for id_ in tile]
        seen = names[ids]
        named = [name for name, count in Counter(seen).items() if 3 * count >= len(ids)]
        others = seen.index[~seen.isin(named)].tolist()
        verdicts = [["label", name, seen.index[seen == name].tolist()] for name in named]
        ask("decide", verdicts=[*verdicts, ["not", named[0], others]], source="cluster")
