"""Projects whose commands and first stages run in this process, and embed nothing."""

import io
import zlib
from pathlib import Path

import numpy as np
import pytest
from in_process import run_stages
from PIL import Image

from newkind.project.data.samples import current_ledger
from newkind.project.editing.sessions import add_session


class Photos:
    """Photos under the working directory, which is a project."""

    def draw(self, *paths):
        """A distinct picture at each path."""
        for path in map(Path, paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            noise = np.random.default_rng(zlib.crc32(bytes(path))).integers(256, size=(8, 8))
            Image.fromarray(noise.astype(np.uint8)).save(path)

    def add(self, name, *paths):
        """The session `name`, of photos at these paths under its folder."""
        self.draw(*(f"{name}/{path}" for path in paths))
        return add_session(name, Path(name))

    def tag(self, path):
        """Add a comment to a JPEG without encoding it again, as a photo manager does."""
        data, comment = Path(path).read_bytes(), b"keyword"
        segment = b"\xff\xfe" + (len(comment) + 2).to_bytes(2) + comment
        Path(path).write_bytes(data[:2] + segment + data[2:])
        assert Image.open(io.BytesIO(Path(path).read_bytes())).info["comment"] == comment

    def run(self):
        """Run the stages up to `index`, and give each path's label or role."""
        run_stages("index")
        return self.outcome()

    def outcome(self):
        return {row.path: row.label or f"({row.role})" for row in current_ledger().itertuples()}

    def id_of(self, path):
        return current_ledger().set_index("path").id[path]


@pytest.fixture
def photos(blank_project):
    return Photos()
