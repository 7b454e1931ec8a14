"""Retakes the README's picture from the demo."""

import re

from playwright.sync_api import sync_playwright

from tests.support import programs
from tests.support.server import BIN, ROOT, Server
from tests.support.waiting import eventually

if __name__ == "__main__":
    with Server({}, (BIN / "signwatch", "demo")) as demo, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=programs.chromium()).new_page(
            viewport={"width": 1280, "height": 860}
        )
        page.goto(eventually(lambda: re.search(r"http\S+/demo/\S+", demo.log), seconds=90)[0])
        page.wait_for_timeout(15_000)
        page.screenshot(path=ROOT / "docs/images/feed.png")
        demo.process.terminate()
        demo.process.wait()
