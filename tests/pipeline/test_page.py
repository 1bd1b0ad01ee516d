"""The report, in a real browser."""

import numpy as np
import pandas as pd
import pytest

from newkind.evaluation import outcome_shares
from newkind.report import Results, render


@pytest.fixture
def visit(chromium):
    """Opens a file offline, and fails the test on any script error, dialog or request."""
    page = chromium.new_context(offline=True).new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
    yield lambda path: page.goto(path.as_uri()) and page
    assert not faults


def test_page_shows_the_results_and_keeps_names_as_text(finished, visit):
    page = visit(finished / "reports/index.html")
    shares = finished.metrics["predict"]
    assert page.locator(".figure strong").all_inner_texts() == [
        f"{shares[kind]:.0f}%" for kind in ("right", "wrong", "unknown")
    ]
    assert "2 new classes: four and three" in page.locator("#changes").inner_text()
    names = page.locator("#class-rows td:first-child").all_inner_texts()
    assert sorted(names) == ["<script>alert(1)", "=1+1", "four", "three", "zwei é"]
    assert "broken.png" in page.locator("main").inner_text()
    image = page.locator(".cluster img").first
    assert (
        image.evaluate(
            "image => (image.loading = 'eager', image.decode()).then(() => image.naturalWidth)"
        )
        == 8
    )


def test_page_fits_a_phone_and_follows_dark_mode(finished, visit):
    page = visit(finished / "reports/index.html")
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        ink, paper = (
            page.evaluate(f"+getComputedStyle(document.body).{name}.match(/\\d+/)[0]")
            for name in ("color", "backgroundColor")
        )
        assert (ink - paper) * (1 if scheme == "dark" else -1) > 150


def test_page_stays_small_at_a_thousand_classes(tmp_path, visit):
    rng = np.random.default_rng(0)
    classes = [f"class {n}" for n in range(1000)]
    rows = pd.DataFrame({"id": np.arange(50_000).astype(str), "path": "absent.jpg", "row": ""})
    rows = rows.assign(label=classes * 50, unknown_score=rng.normal(size=len(rows)))
    guesses = np.where(rng.random(len(rows)) < 0.7, rows.label, rng.choice(classes, len(rows)))
    unknown = rows.unknown_score.to_numpy() > 1
    shares = outcome_shares(guesses == rows.label.to_numpy(), unknown, rows.id.to_numpy())
    results = Results(
        metrics={"predict": {**shares, "images": len(rows), "groups": len(rows)}},
        details={
            "untested": [],
            "guessed": [],
            "sources": {},
            "classes": classes,
            "sessions": [
                {
                    "session": f"s{n}",
                    "classes": n,
                    "accuracy": 70.0,
                    "trace": [],
                    "unused_labels": {},
                }
                for n in range(50)
            ],
            "view_weights": {"v": 1.0},
            "threshold": 1.0,
        },
        discovery={
            "clustering": "c0",
            "clusters": [{"size": 100, "confidence": 0.5, "nearest_known": None}] * 100,
            "view_weights": {"v": 1.0},
            "objective": [3.0, 2.0],
        },
        predictions=rows.assign(best_guess=guesses, unknown=unknown, judged_by="test"),
        suspects=rows[:200].assign(likelier="class 0"),
        members=rows[:10_000].assign(cluster=(np.arange(10_000) % 100).astype(str)),
        ledger=rows.assign(role="labelled"),
        skipped=rows[["path"]].assign(reason="empty"),
    )
    (tmp_path / "index.html").write_text(render(results), encoding="utf-8")
    page = visit(tmp_path / "index.html")
    assert page.locator("img, .absent").count() < 1600
    assert page.locator("#classes").bounding_box()["height"] < 600
    page.fill("#filter", "CLASS 999")
    assert page.locator("#class-rows tr:visible").count() == 1
