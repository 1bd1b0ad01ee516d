"""The app as a person meets it, in a real browser."""

import shutil
import subprocess
from contextlib import chdir
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from newkind.params.file import load_params
from newkind.project.editing.sessions import add_session
from newkind.project.setup.template import init_project
from newkind.storage import layout

MARKUP = '<img src=x onerror="alert(1)"> =1+1 é'


def test_clusters_are_named_split_merged_and_dismissed(project, serve, visit):
    tab, kinds = visit(serve()), project.ledger().kind
    expect(tab.title).to_have_text("New classes")  # the most useful next step
    tab.press("Space", "ArrowRight", "Space", "Enter")
    merged = tab.ids()
    assert set(kinds[merged]) == {"triangle", "stripes"}

    tab.press("n", "Enter")
    whole = tab.ids()
    tab.press("h")
    first = tab.ids()
    tab.press("s")
    assert first and sorted(first + tab.ids()) == sorted(whole)

    tab.press("n", "Enter")
    tab.tiles.nth(2).click()
    struck = tab.ids("[aria-selected=true]")
    tab.press("Enter")
    tab.name(MARKUP)
    tab.sees(MARKUP, "#side")
    ledger = project.ledger()
    assert set(ledger.index[ledger.label == MARKUP]) == set(whole) - set(struck)
    assert (ledger.role[struck] == "pool").all() and "alert" in ledger["not"][struck[0]]

    others = tab.ids()  # it has moved on to the other cluster
    assert set(others) == set(merged) - set(whole)
    tab.press("d")
    tab.sees("Unknowns in no cluster")
    assert (project.ledger().role[others] == "dismissed").all()
    tab.press("Enter")
    assert struck[0] in tab.ids()


def test_only_the_page_in_view_is_named_and_the_rest_is_asked_about(project, serve, visit):
    tab = visit(serve())
    tab.page.set_viewport_size({"width": 400, "height": 520})
    tab.press("Enter")
    everything, seen = tab.ids(), tab.ids(".tile:not(.off-page)")
    assert 0 < len(seen) < len(everything)
    tab.press("Enter")
    tab.name("shape")
    tab.sees("Saved")
    assert set(project.decisions().id) == set(seen)
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 400

    tab.press("n")
    tab.page.get_by_text("More of shape?").click()
    tab.sees("Yes, these", "#bar")
    more = tab.ids(".tile:not(.off-page)")
    tab.press("Enter")
    assert set(project.decisions().id) == set(seen + more)


def test_labels_by_key_survive_a_reload_reach_a_second_tab_and_are_undone(project, serve, visit):
    address = serve()
    tab, other = visit(address, "#label"), visit(address, "#classes")
    first, *_ = tab.ids(".hero")
    tab.press("ArrowRight", "Space", "Shift+ArrowRight")
    alike = tab.ids("[aria-selected=true]")
    tab.press("l")
    tab.name("Circles")
    tab.sees("already a class “circle”", ".picker")
    tab.name("novelty")
    other.sees("novelty", "#screen")
    assert len(alike) >= 2 and set(project.decisions().id) >= {first, *alike}

    tab.sees("novelty", "#side")
    second, *_ = tab.ids(".hero")
    guess = tab.page.locator("[data-key='1'] span").inner_text()
    tab.press("1", "s", "i")
    ledger = project.ledger()
    assert second != first and ledger.label[second] == guess
    assert (ledger.role == "ignored").any() and set(project.decisions().step) == {1, 2, 3}

    tab.page.reload()
    tab.sees("Set aside", "#side")
    tab.press("z", "Control+z")
    assert second in tab.ids(".hero")
    other.press("z")
    expect(tab.page.locator("#side")).not_to_contain_text("novelty")
    assert load_params().chain == ["first"]


def test_a_class_is_confirmed_corrected_renamed_merged_and_removed(project, serve, visit):
    tab, circles = visit(serve(), "#class?name=circle"), project.ids("circle")
    assert tab.page.locator(".frames").all_inner_texts() == ["×2"]  # noqa: RUF001
    shown = tab.tiles.count()
    tab.press("b")
    assert tab.tiles.count() == shown + 1
    tab.press("b", "v")
    tab.sees("photos/unlabelled/", ".viewer")
    assert (
        tab.page.locator(".viewer .stage img").evaluate(
            "image => image.decode().then(() => image.naturalWidth)"
        )
        == 160
    )
    tab.press("Escape", "Enter")
    assert set(project.decisions().id) == set(circles)  # both frames of the burst

    tab.sees("Select wrong labels")
    tab.tiles.first.click()
    wrong, *_ = tab.ids("[aria-selected=true]")
    tab.page.locator("#bar").get_by_role("button", name="square", exact=True).click()
    tab.sees("square", ".tile.decided")
    assert project.ledger().label[wrong] == "square"
    tab.press("]", "p")
    assert tab.ids()[0] == wrong  # the doubtful label comes first

    tab.press("f")
    assert set(project.ledger().kind[tab.ids()[:8]]) == {"square"}
    tab.page.go_back()
    tab.sees("Rename")
    tab.press("r")
    tab.name("box")
    expect(tab.title).to_have_text("box")
    tab.press("r")
    tab.name("circle")
    tab.page.get_by_role("button", name="Merge", exact=True).click()
    expect(tab.title).to_have_text("circle")
    assert set(project.ledger().label) == {"", "circle"}
    tab.press("Delete")
    tab.page.locator("dialog").get_by_role("button", name="Remove").click()
    expect(tab.title).to_have_text("Classes")
    assert set(project.ledger().label) == {""}


def test_search_by_words_and_by_example(project, serve, visit):
    tab, kinds = visit(serve()), project.ledger().kind
    tab.page.keyboard.type("/green triangle")  # without waiting for the field to appear
    expect(tab.page.get_by_role("searchbox")).to_have_value("green triangle")
    tab.press("Enter")
    assert set(kinds[tab.ids()[:10]]) == {"triangle"}
    assert not layout.ACCEPTED.exists()

    other = next(id_ for id_ in tab.ids() if kinds[id_] != "triangle")
    tab.page.locator(f"[data-ids*='{other}']").click()
    tab.press("m")
    assert set(kinds[tab.ids()[:10]]) == {kinds[other]}


def test_spot_check_scores_the_trained_model(project, serve, visit):
    tab, kinds, right = visit(serve(), "#spot"), project.ledger().kind, 0
    for judged in range(1, 11):
        (id_,) = tab.ids(".hero")
        said = tab.page.locator(".said strong").inner_text()
        right += said == (kinds[id_] if kinds[id_] in ("circle", "square") else "unknown")
        if kinds[id_] == "stripes":  # none of my classes
            tab.press("Enter" if said == "unknown" else "x")
        elif said == kinds[id_]:
            tab.press("Enter")
        else:
            tab.press("l")
            tab.name(kinds[id_])
        tab.sees(f"{right} of {judged} judged")
    tab.page.reload()
    tab.sees(f"{right} of 10 judged")
    tab.sees("with 95% confidence")
    assert set(project.decisions().source) == {"spot-check"}
    assert set(project.decisions().action) == {"label", "not"}


def test_a_killed_server_loses_nothing_and_confirms_nothing(project, visit):
    with project.command() as (server, address):
        tab = visit(address, "#label")
        saved, *_ = tab.ids(".hero")
        tab.press("1")
        lost, *_ = tab.ids(".hero")
        server.kill()
        server.wait()
        tab.press("1")
        tab.sees("that was not saved", "#offline:visible")
        assert lost in tab.ids(".hero")
    ledger = project.ledger()
    assert ledger.role[saved] == "labelled" and ledger.role[lost] == "pool"

    with project.command("--port", address.split(":")[2].split("/")[0]) as (_, again):
        assert tab.page.reload().status == 403  # the old token
        visit(again, "#label").press("z")
    assert project.ledger().role[saved] == "pool"


def test_other_sites_get_nothing(project, serve, chromium):
    address, page = serve(), chromium.new_page()
    page.route("http://localhost:1024/", lambda route: route.fulfill(body="<p>Another site"))
    page.goto("http://localhost:1024/")
    body = f'{{"verdicts": [["ignore", "", ["{project.ids("circle")[0]}"]]]}}'
    page.evaluate(
        "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).catch(() => {})",
        [f"{address}api/decide", body],
    )
    assert not layout.ACCEPTED.exists()
    assert page.goto(address.rsplit("/", 2)[0]).status == 403
    page.close()


def test_from_no_label_to_a_model_that_a_colleague_reproduces(
    tmp_path, monkeypatch, serve, visit, run
):
    init_project(tmp_path / "own")
    monkeypatch.chdir(tmp_path / "own")
    rng = np.random.default_rng(0)
    rows = np.repeat(6 * np.eye(8)[:2], 20, axis=0) + rng.normal(size=(40, 8))
    np.savez("pile.npz", a=rows, label=np.full(40, -1))
    add_session("pile", Path("pile.npz"))
    tab = visit(serve())
    tab.sees("First, your photos are read")
    run()  # as in another terminal
    tab.page.reload()
    tab.sees("Groups of unlabelled images")
    tab.press("q")
    for name in ("one", "two"):
        tab.sees("pile.npz#", ".hero .missing")  # a table's rows have names, and no pictures
        tab.press("l")
        tab.name(name)
        tab.sees(name, "#side")
    tab.page.keyboard.press("t")
    tab.sees("Step", "dialog")
    expect(tab.page.locator("dialog h2")).to_have_text("The pipeline has run", timeout=600_000)
    tab.press("Enter")
    tab.press("k")
    tab.sees("The model says")

    subprocess.run(["git", "add", "--all"], check=True)
    subprocess.run(["git", "checkout-index", "--all", "--prefix=../colleague/"], check=True)
    shutil.copy("pile.npz", "../colleague")
    with chdir("../colleague"):
        run()
        theirs = layout.snapshot("review-1").read_bytes()
    assert theirs == layout.snapshot("review-1").read_bytes()
