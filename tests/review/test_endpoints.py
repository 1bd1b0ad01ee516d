"""The server's refusals, and what the screens make of decisions."""

import io
import json
import shutil
import time
from http.client import HTTPConnection
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from newkind.errors import NewkindError
from newkind.params.file import editing_params
from newkind.project.editing.classes import rename_class
from newkind.project.editing.sessions import add_session
from newkind.project.labelling.suggestions import write_suggestions
from newkind.review.api import Api
from newkind.review.desk import Desk
from newkind.review.words import words_for
from newkind.storage import layout


def request(address, path="", body=None, **headers):
    parts = urlsplit(address)
    connection = HTTPConnection(parts.netloc)
    target = path if path.startswith("/") else parts.path + path
    connection.request("GET" if body is None else "POST", target, body, headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_only_the_token_from_this_very_page_is_let_in(project, serve):
    address, (id_, *_) = serve(), project.ids("circle")
    own = urlsplit(address)
    ignore = json.dumps({"verdicts": [["ignore", "", [id_]]]})
    assert own.hostname == "127.0.0.1"
    for path in ("/", "/app.js", f"/image/small/{id_}", f"/{own.path[2:]}", "/%C3%A9/"):
        assert request(address, path)[0] == 403
    for header in (
        {"Host": f"site.example:{own.port}"},
        {"Host": "localhost.site.example"},
        {"Origin": "http://site.example"},
        {"Origin": f"http://127.0.0.1:{own.port + 1}"},
        {"Origin": "null"},
    ):
        assert request(address, "api/decide", ignore, **header)[0] == 403
    assert not layout.ACCEPTED.exists()
    assert request(address, "api/decide", ignore, Origin=f"http://{own.netloc}")[0] == 200


def test_images_are_served_by_id_and_only_while_they_are_the_same(project, serve):
    address, (id_, other, *_) = serve(), project.ids("square")
    paths = project.ledger().path
    assert Image.open(io.BytesIO(request(address, f"image/full/{id_}")[1])).size == (160, 160)
    for path in (
        f"image/full/{paths[id_]}",
        "image/full/params.yaml",
        "../params.yaml",
        "../api.py",
    ):
        assert request(address, path)[0] == 404

    Image.open(paths[id_]).copy().save(paths[id_], compress_level=0)  # the same picture
    assert request(address, f"image/small/{id_}")[0] == 200
    shutil.copy(paths[other], paths[id_])
    assert request(address, f"image/small/{id_}")[0] == 404


def test_bad_requests_are_explained_and_change_nothing(project, serve):
    address, (id_, *_) = serve(), project.ids("circle")
    for name, body, cause in [
        ("decide", "[1", "not a JSON object"),
        ("decide", {"verdicts": [["burn", "", [id_]]]}, "should be 'label'"),
        ("decide", {"verdicts": [["label", "fox", ["gone"]]]}, "no longer in the project"),
        ("decide", {"verdicts": [["label", "NA", [id_]]]}, "cannot name a class"),
        ("decide", {"verdicts": [["label", "Circle", [id_]]]}, "letter case"),
        ("decide", {"verdicts": []}, "nothing to record"),
        ("a_class", {"name": "circel"}, "There is no class"),
        ("cluster", {"key": "c99"}, "cluster is gone"),
        ("overview", {"speed": 1}, "Unexpected"),
    ]:
        text = body if isinstance(body, str) else json.dumps(body)
        status, answer = request(address, f"api/{name}", text)
        assert status == 400 and cause in json.loads(answer)["error"]
    assert request(address, "api/__init__", "{}")[0] == 404
    assert not layout.ACCEPTED.exists()


STEP = st.tuples(
    st.sampled_from(["label", "not", "ignore", "dismiss", "undo"]),
    st.sampled_from(["circle", "=new "]),
    st.lists(st.integers(0, 11), min_size=1, max_size=3),
)


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=st.lists(STEP, min_size=3, max_size=6))
def test_the_open_app_agrees_with_one_started_afresh(project, steps):
    api, ids = Api(Desk()), project.ledger().index[::5]
    for action, name, places in steps:
        api.undo() if action == "undo" else api.decide([(action, name, list(ids[places]))])
    fresh = Api(Desk())
    assert api.overview(wait=True) == fresh.overview()
    assert api.label_next() == fresh.label_next()


def test_suggestions_and_predictions_follow_decisions_without_a_run(project):
    api, kinds = Api(Desk()), project.ledger().kind
    for _ in range(2):  # the two kinds that have no label are asked about first
        (id_, *_), *_ = api.label_next()["tiles"]
        api.decide([("label", kinds[id_], [id_])])
        api.overview(wait=True)
    assert set(project.decisions().label) == {"stripes", "triangle"}
    triangles = project.ids("triangle")
    assert api.guesses(triangles[:1])["guesses"][0] == {"name": "triangle", "new": False}
    assert set(chain(*api.a_class("triangle")["tiles"])) == set(triangles)

    api.decide([("not", "triangle", triangles[:1])])
    assert triangles[0] not in chain(*api.a_class("triangle")["tiles"])
    rename_class("triangle", "wedge")  # as another terminal would
    assert "wedge" in [entry["name"] for entry in api.overview()["classes"]]


def test_clip_names_the_clusters_that_a_name_fits(project):
    with editing_params() as document:
        document["learn"]["classes"] = ["green_triangle", "elephant"]
    api, kinds = Api(desk := Desk()), project.ledger().kind
    words_for(desk.now().images).loading.join()
    names = {kinds[c["tiles"][0][0]]: c["names"] for c in api.clusters()["clusters"]}
    assert names["triangle"][0] == "green_triangle"
    assert not {"green_triangle", "elephant"} & set(names["stripes"])


def test_nobody_chooses_what_a_spot_check_counts(project):
    api, kinds = Api(Desk()), project.ledger().kind
    first, second, third, _ = api.spot_check()["ids"]
    api.decide([("label", kinds[second], [second])])
    api.decide([("label", kinds[third], [third])], "cluster")
    assert api.spot_check()["judged"] == 0

    api.decide([("label", kinds[first], [first])], "spot-check")
    check = api.spot_check()
    assert (check["judged"], check["ids"][0]) == (2, third)
    api.rename_class("circle", "disc")
    assert api.spot_check() == {"obstacle": "renamed"}


def test_no_decision_is_taken_during_a_run_and_a_run_can_be_stopped(project):
    api = Api(Desk())
    api.run()
    with pytest.raises(NewkindError, match="pipeline is running"):
        api.decide([("ignore", "", project.ids("circle"))])
    api.stop()
    while api.progress()["status"] == "running":
        time.sleep(0.05)
    assert api.progress()["status"] == "stopped"
    api.decide([("ignore", "", project.ids("circle"))])


def test_the_sheet_of_suggestions_is_a_label_file(project, run):
    out = Path("todo.csv").absolute()
    write_suggestions(5, out)
    header, *lines = out.read_text().splitlines()
    filled = [line + line.split("-")[-1].removesuffix(".png,") for line in lines[:4]]
    out.write_text("\n".join([header, *filled, lines[4]]))
    with pytest.raises(NewkindError, match="may hold your work"):
        write_suggestions(5, out)

    add_session("asked", out)
    assert Api(Desk()).overview()["start"] == "start"  # the app would offer to run the pipeline
    run()
    ledger = project.ledger().query("label != '' and path.str.contains('unlabelled')")
    assert len(ledger) == 4 and np.array_equal(ledger.label, ledger.kind)
    assert {"stripes", "triangle"} <= set(ledger.label)
