"""The hub's client against a small hub on loopback, which can fail as the real one does."""

import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import safetensors.torch
import timm
import torch

from newkind.backbones import Embedder
from newkind.errors import NewkindError
from newkind.params.extraction import Backbone, Extraction

EXACT = Extraction(precision="exact", device="cpu")
ENTRY = Backbone(library="timm", model="test_resnet.r160_in1k")
SAFE, PICKLED = "model.safetensors", "pytorch_model.bin"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        """A file is bytes, or a status with the hub's name for the error."""
        revision, name = self.path.split("/")[-2:]
        answer = self.server.files.get(name, (404, "EntryNotFound"))
        status, code, body = (200, "", answer) if isinstance(answer, bytes) else (*answer, b"")
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", self.server.head if revision == "main" else revision)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    state, pickled = timm.create_model("test_resnet").state_dict(), io.BytesIO()
    torch.save(state, pickled)
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files = {SAFE: safetensors.torch.save(state), PICKLED: pickled.getvalue()}
        server.head = "a" * 40
        url = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", url)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the client's retries
        monkeypatch.setenv("NEWKIND_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def pinned_file(hub):
    digest = Embedder(ENTRY, EXACT).record["backbone"]["sha256"]
    return next(n for n, data in hub.files.items() if hashlib.sha256(data).hexdigest() == digest)


def test_a_timeout_pins_no_other_file(hub):
    sound, hub.files[SAFE] = hub.files[SAFE], (504, "")
    with pytest.raises(NewkindError, match=r"model\.safetensors .* could not be downloaded"):
        pinned_file(hub)
    hub.files[SAFE] = sound
    assert pinned_file(hub) == SAFE


def test_a_repository_without_safetensors_loads_also_offline(hub, tmp_path, monkeypatch):
    del hub.files[SAFE]
    assert pinned_file(hub) == PICKLED
    monkeypatch.setenv("NEWKIND_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert pinned_file(hub) == PICKLED


def test_a_record_of_the_other_format_still_finds_its_weights(hub, photos):
    record = Embedder(ENTRY, EXACT).record
    record["backbone"]["sha256"] = hashlib.sha256(hub.files[PICKLED]).hexdigest()
    assert len(next(Embedder.from_record(record, EXACT).embed(photos))) == len(photos)


def test_the_first_download_outlives_an_upgrade(hub, monkeypatch):
    record = Embedder(ENTRY, EXACT).record
    hub.head = "b" * 40
    monkeypatch.setattr("newkind.backbones.preparation.software", lambda: "the next release")
    assert Embedder(ENTRY, EXACT).record == record


@pytest.mark.parametrize(
    ("code", "remedy"), [("GatedRepo", "its terms"), ("RepoNotFound", "private")]
)
def test_a_closed_repository_says_how_to_log_in(hub, code, remedy):
    hub.files[SAFE] = (401, code)
    with pytest.raises(NewkindError, match=f"{remedy}.*hf auth login"):
        pinned_file(hub)
