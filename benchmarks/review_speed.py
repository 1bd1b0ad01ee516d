"""How quickly the app answers in a large project, and how smoothly a large class scrolls.

    python benchmarks/review_speed.py FEATURES.h5 [--images 50000]

FEATURES.h5 has views/clip-vit-b32, views/resnet18 and label, as for benchmarks/incremental.py.
Its vectors stand in for those of as many small PNG files, so that nothing need be embedded. The
first fifth of its classes are made one, all labelled. The last tenth get no label, the others 20.
"""

import argparse
import io
import shutil
import time
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from review_app import served

from newkind.backbones import Embedder
from newkind.params.file import editing_params, load_params
from newkind.project.editing.sessions import add_session
from newkind.project.setup.template import init_project
from newkind.stages import discover, index, init, learn, scan
from newkind.storage import layout
from newkind.storage.features import write_features
from newkind.storage.manifests import read_manifest

# Scrolls a window's height in each of 240 frames, and gives the times between frames.
SCROLL = """async () => {
  const [grid, times] = [document.querySelector(".grid"), []];
  for (let frame = 0; frame <= 240; frame++) {
    times.push(await new Promise(requestAnimationFrame));
    grid.scrollTop += grid.clientHeight;
  }
  return times.slice(1).map((time, frame) => time - times[frame]);
}"""


def make_project(features, size):
    rng = np.random.default_rng(0)
    with h5py.File(features) as file:
        rows = rng.permutation(len(file["label"]))[:size]
        y = file["label"][:][rows].astype(int)
        views = {name: view[:][rows].astype("f") for name, view in file["views"].items()}
    y, seen = np.maximum(y, y.max() // 5), np.zeros(y.max() + 1, int)
    init_project(Path())
    for number, label in enumerate(y):
        seen[label] += 1
        is_given = label == y.min() or (seen[label] <= 20 and label < 0.9 * y.max())
        folder = Path("photos", f"class{label}" if is_given else "unlabelled")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype="B")).save(folder / f"{number}.png")
    add_session("all", Path("photos"))
    with editing_params() as document:
        document["views"] = list(views)
    params = load_params()
    init.run(params), scan.run(params, "all"), index.run(params, "all")
    samples = read_manifest(layout.samples("all"))
    for view in params.views:
        vectors = views[view][[int(Path(path).stem) for path in samples.path]]
        write_features(
            layout.features("all", view),
            [vectors],
            dimensions=vectors.shape[1],
            columns={"id": samples.id.tolist(), "crop": ["0"] * len(samples)},
            record=Embedder(params.backbone(view), params.extract).record,
        )
    learn.run(params, "all"), discover.run(params)


def time_screens(api):
    """Seconds for each screen's requests, as the page makes them, straight after a decision."""
    overview, clusters = api("overview"), api("clusters")["clusters"]
    key = clusters[0]["key"] + "a" if clusters else "loose"
    largest = max(overview["classes"], key=lambda entry: entry["labelled"])
    name = largest["name"]
    print(
        f"{overview['images']} images, {len(clusters)} clusters; "
        f"{largest['labelled']} are labelled {name}"
    )

    def label_next():
        api("guesses", ids=api("label_next")["tiles"][0])

    screens = {
        "Label next": label_next,
        "New classes": lambda: api("clusters"),
        "a cluster": lambda: api("cluster", key=key),
        "the largest class": lambda: api("a_class", name=name, labelled=True),
        "its predictions": lambda: api("a_class", name=name),
        "search by words": lambda: api("search", text=f"{len(times['saving'])} red foxes"),
        "search by examples": lambda: api("search", name=name),
        "Spot check": lambda: api("spot_check"),
    }
    times = {what: [] for what in ("saving", "suggestions follow", "undo", *screens)}
    for what, screen in 5 * list(screens.items()):
        ids, start = api("label_next")["tiles"][0], time.perf_counter()
        api("decide", verdicts=[["label", name, ids]])
        times["saving"].append((saved := time.perf_counter()) - start)
        api("overview"), screen()
        times[what].append(time.perf_counter() - saved)
        api("overview", wait=True)
        times["suggestions follow"].append(time.perf_counter() - start)
    for _ in range(5):
        start = time.perf_counter()
        api("undo")
        times["undo"].append(time.perf_counter() - start)
        api("overview", wait=True)
    for what, seconds in times.items():
        print(f"{what}: median {np.median(seconds):.2f} s, worst {max(seconds):.2f} s")
    return name


def time_scrolling(address, name):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 820})
        page.goto(f"{address}#class?name={name}&show=labelled")
        page.wait_for_selector(".tile img")
        gaps = page.evaluate(SCROLL)
        print(
            f"scrolling: {np.median(gaps):.0f} ms between frames, at worst {max(gaps):.0f} ms, "
            f"with {page.locator('.tile').count()} tiles in the page"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", type=lambda text: Path(text).resolve())
    parser.add_argument("--images", type=int, default=50_000)
    options = parser.parse_args()
    with TemporaryDirectory() as root, chdir(root):
        with redirect_stdout(io.StringIO()):
            make_project(options.features, options.images)
        start = time.perf_counter()
        with served() as api:
            print(f"starting, CLIP included: {time.perf_counter() - start:.0f} s")
            time_scrolling(api.address, time_screens(api))


if __name__ == "__main__":
    main()
