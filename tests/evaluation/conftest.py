"""Projects whose stages run in this process."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from newkind.params.file import editing_params, load_params
from newkind.project.editing.sessions import add_session
from newkind.project.setup.template import TEMPLATE
from newkind.stages import discover, evaluate, extract, index, init, learn, report, scan
from newkind.storage import layout
from newkind.storage.manifests import read_json


class Survey:
    """A new project in the working directory."""

    def add_table(self, name, views, labels, **variables):
        np.savez(f"{name}.npz", **views, label=np.asarray(labels).astype(str), **variables)
        add_session(name, Path(f"{name}.npz"))

    def set(self, section, **values):
        with editing_params() as document:
            (document[section] if section else document).update(values)

    def run(self):
        """Run every stage, and give the metrics, the details and the page."""
        params = load_params()
        init.run(params)
        for name in params.chain:
            scan.run(params, name)
            index.run(params, name)
            for view in params.views:
                extract.run(params, name, view)
            learn.run(params, name)
        for stage in (discover, evaluate, report):
            stage.run(params)
        page = " ".join(layout.PAGE.read_text(encoding="utf-8").split())
        return read_json(layout.METRICS), read_json(layout.DETAILS), page


@pytest.fixture
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    for name in ("params.yaml", layout.DISMISSED):
        shutil.copy(TEMPLATE / name, name)
    return Survey()
