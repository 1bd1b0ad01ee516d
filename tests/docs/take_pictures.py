"""Take the tutorial's pictures again: python tests/docs/take_pictures.py. It needs Chromium."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright
from tutorial import DOCS, follow


def main():
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 700})

        def take(name):
            page.wait_for_timeout(3000)  # for the thumbnails
            page.screenshot(path=DOCS / f"pictures/{name}.jpg", quality=60)

        def look(address):
            page.goto(address)
            take("clusters")
            page.locator(".card a").nth(1).click()
            take("naming")
            page.goto("about:blank")

        for command, output in follow(Path(folder), look):
            print(f"$ {command}\n{output}")
        page.set_viewport_size({"width": 1000, "height": 690})
        page.goto(Path(folder, "practice/reports/index.html").as_uri())
        take("report")


if __name__ == "__main__":
    main()
