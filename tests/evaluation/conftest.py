"""Projects whose stages run in this process."""

from pathlib import Path

import numpy as np
import pytest
from in_process import run_stages

from newkind.params.file import editing_params
from newkind.project.editing.sessions import add_session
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
        run_stages()
        page = " ".join(layout.PAGE.read_text(encoding="utf-8").split())
        return read_json(layout.METRICS), read_json(layout.DETAILS), page


@pytest.fixture
def survey(blank_project):
    return Survey()
