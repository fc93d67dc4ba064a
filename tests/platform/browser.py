"""Every report, as a browser lays it out."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

CLIPPED = """[...document.querySelectorAll('.scroll')]
    .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.innerText.slice(0, 80))"""


def layout_faults(pages):
    """Tables that are cut off on a laptop, and pages that scroll sideways on a phone."""
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=program).new_page()
        for page in pages:
            tab.goto(page.as_uri())
            tab.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
            tab.set_viewport_size({"width": 1366, "height": 768})
            yield from (f"{page} clips {table!r}" for table in tab.evaluate(CLIPPED))
            tab.set_viewport_size({"width": 390, "height": 800})
            if tab.evaluate("document.documentElement.scrollWidth > innerWidth"):
                yield f"{page} scrolls sideways"
