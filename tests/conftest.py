import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from playwright.sync_api import sync_playwright

from newkind.backbones.engines.devices import choose_device
from newkind.project.setup.template import TEMPLATE
from newkind.storage import layout

os.environ.update(DVC_NO_ANALYTICS="1", HF_HUB_DISABLE_TELEMETRY="1", RAY_USAGE_STATS_ENABLED="0")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of the tests' commands compiles afresh

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and choose_device("auto") == "cpu":
        pytest.skip("this machine has no GPU")


@pytest.fixture(scope="session")
def real_data():
    if "NEWKIND_TEST_DATA" not in os.environ:
        pytest.skip("NEWKIND_TEST_DATA does not name the folder of benchmark data")
    return Path(os.environ["NEWKIND_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, worker_id):
    """A folder that all of the run's workers see."""
    base = tmp_path_factory.getbasetemp()
    return base if worker_id == "master" else base.parent


@pytest.fixture(scope="session")
def once(shared_folder):
    """`once(name, fill)` gives a folder that `fill(folder)` has filled, once for all workers."""

    def once(name, fill):
        folder, done = shared_folder / name, shared_folder / f"{name}.done"
        with FileLock(shared_folder / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                done.touch()
        return folder

    return once


@pytest.fixture(scope="session", autouse=True)
def vector_cache(shared_folder):
    """One cache folder for the whole run, so that tests neither read nor fill the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEWKIND_CACHE", str(shared_folder / "cache"))
        yield shared_folder / "cache"


@pytest.fixture
def blank_project(tmp_path, monkeypatch):
    """Makes the working directory a project without sessions, git or DVC."""
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    for name in ("params.yaml", layout.DISMISSED):
        shutil.copy(TEMPLATE / name, name)


@pytest.fixture(scope="module")
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if not path and not os.environ.get("CI"):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--no-pings"])
