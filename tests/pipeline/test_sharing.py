"""An owner pushes; a colleague with no images and an empty cache pulls."""

import os

import boto3
import pytest
from moto.server import ThreadedMotoServer
from projects import Project


@pytest.fixture
def s3(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    url = "http://{}:{}".format(*server.get_host_and_port())
    boto3.client("s3", endpoint_url=url).create_bucket(Bucket="team")
    yield url
    server.stop()


def share(owner, tmp_path):
    owner.commit()
    owner.run("dvc", "push", "--run-cache")
    owner.run("git", "clone", "--quiet", ".", tmp_path / "clone")
    colleague = Project(tmp_path / "clone", tmp_path / "empty-cache")
    colleague.env["HF_HUB_OFFLINE"] = "1"
    colleague.run("dvc", "pull")
    assert not (colleague / "photos").exists()
    assert colleague.files() == owner.files()
    return colleague


def test_colleague_works_from_a_folder_remote(project, tmp_path):
    project.run("dvc", "remote", "add", "--default", "team", tmp_path / "remote")
    colleague = share(project, tmp_path)
    features = colleague.files("features")

    refusal = colleague.run("dvc", "repro", fails=True)
    assert "`dvc pull`, then `dvc repro --pull --allow-missing`" in refusal
    assert colleague.files("features") == features

    colleague.run("dvc", "pull")
    colleague.set("learn.method", "kppca")
    ran, _ = colleague.repro("--pull", "--allow-missing")
    assert ran == {"learn@base", "learn@more", "discover", "evaluate", "report"}
    assert colleague.metrics != project.metrics
    assert 'class="absent"' in (colleague / "reports/index.html").read_text()


def test_colleague_pulls_from_s3(project, tmp_path, s3):
    project.run("dvc", "remote", "add", "--default", "team", "s3://team/newkind")
    project.run("dvc", "remote", "modify", "team", "endpointurl", s3)
    colleague = share(project, tmp_path)
    colleague.set("discover.random_state", 1)
    ran, _ = colleague.repro("--pull", "--allow-missing")
    assert {"discover"} <= ran <= {"discover", "evaluate", "report"}
