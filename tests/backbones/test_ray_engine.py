import os
import shutil
import tempfile
from contextlib import suppress
from importlib.util import find_spec

import numpy as np
import pytest

from newkind.backbones import Embedder
from newkind.backbones.engines.devices import choose_device
from newkind.errors import NewkindError
from newkind.params.extraction import Backbone, Extraction

pytestmark = pytest.mark.skipif(find_spec("ray") is None, reason="the ray extra is not installed")

SMALL_RESNET = Backbone(library="timm", model="resnet18.tv_in1k", size=64)
GPUS = int(choose_device("auto") == "cuda")


@pytest.fixture(scope="module")
def ray():
    """A real Ray that stays on loopback, and whose workers have no cache and no weights."""
    # Not under tmp_path, which is too long for the name of a socket.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # loopback only, on Linux too
        patch.setenv("NEWKIND_CACHE", os.devnull)
        patch.setenv("HF_HOME", folder)
        patch.setenv("HF_HUB_OFFLINE", "1")
        import ray

        # Even with the dashboard and usage statistics off, this server asks clouds for metadata.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        ray.init("local", num_cpus=2, num_gpus=GPUS, object_store_memory=2**28, _temp_dir=folder)
        patch.undo()
        yield ray
        ray.shutdown()


def kill_a_busy_worker():
    import psutil

    for _ in range(2000):
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if "ray::" in (title := " ".join(process.cmdline())) and "_embed" in title:
                    return process.kill()
    pytest.fail("no worker was busy")


def test_a_killed_worker_changes_no_vector(ray, photos, embed, cache, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Workers live elsewhere, so these paths mean nothing to them.
    requests = [p._replace(path=p.path.name, crop=crop) for p in photos for crop in range(80)]
    expected = embed(SMALL_RESNET, requests)
    shutil.rmtree(cache / "vectors")
    embedder = Embedder(SMALL_RESNET, Extraction(engine="ray", device="cpu", workers=12))
    blocks = embedder.embed(requests)
    first = next(blocks)
    kill_a_busy_worker()
    np.testing.assert_array_equal(np.concatenate([first, *blocks]), expected)
    assert embedder.computed == len(requests)
    assert embedder.record == Embedder(SMALL_RESNET, Extraction(device="cpu")).record


def test_exact_vectors_are_the_local_ones(ray, photos, embed, cache):
    expected = embed(SMALL_RESNET, photos, precision="exact")
    shutil.rmtree(cache / "vectors")
    found = embed(SMALL_RESNET, photos, precision="exact", engine="ray")
    np.testing.assert_array_equal(found, expected)


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["fast", "exact"])
def test_a_clusters_gpu_gives_the_local_gpus_vectors(ray, photos, embed, cache, precision):
    requests = [photo._replace(crop=crop) for photo in photos for crop in range(50)]
    expected = embed(SMALL_RESNET, requests, device="cuda", precision=precision)
    shutil.rmtree(cache / "vectors")
    found = embed(SMALL_RESNET, requests, device="cuda", precision=precision, engine="ray")
    np.testing.assert_array_equal(found, expected)


@pytest.mark.skipif(GPUS, reason="this machine has a GPU")
def test_a_cluster_without_gpus_says_so(ray):
    with pytest.raises(NewkindError, match="No CUDA device"):
        _ = Embedder(SMALL_RESNET, Extraction(engine="ray", device="cuda")).record
