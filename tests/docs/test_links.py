"""Links between the pages lead to a file, and to a heading in it."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2].resolve()
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def test_links_resolve():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    assert set(ROOT.glob("docs/*.md")) <= {target for target, _ in links(ROOT / "README.md")}
    shown = {target for page in PAGES for target, _ in links(page)}
    assert set(ROOT.glob("docs/pictures/*")) <= shown


def test_the_source_files_that_pages_name_exist():
    sources = [
        file for top in ("pipeline", "tests", "benchmarks") for file in (ROOT / top).rglob("*.py")
    ]
    missing = [
        f"{page.name}: {name}"
        for page in ROOT.glob("docs/*.md")
        for name in re.findall(r"[` ]([a-z\d_/]+\.py)\b", prose(page))
        if name != "make_photos.py" and not any(file.match(name) for file in sources)
    ]
    assert not missing
