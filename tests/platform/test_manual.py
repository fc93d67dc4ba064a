"""The manual is true: its `bash` and `python` blocks run, and its API page is current."""

import inspect
import re

import pytest

from scripts import api_page
from tests.conftest import ROOT

PAGES = {page.name: page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/*.md"))}
BLOCK = re.compile(r"^```(bash|python)\n(.*?)^```", re.M | re.S)


@pytest.mark.deployment
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if BLOCK.search(text)])
def test_the_examples_run_in_order_in_a_new_workspace(page, empty):
    empty.run("afterheat", "init", ".")
    script = [
        code if language == "python" else f"_run(['bash', '-euc', {code!r}], check=True)"
        for language, code in BLOCK.findall(PAGES[page])
    ]
    said = empty.run("python", "-c", "\n".join(["from subprocess import run as _run", *script]))
    assert "Traceback" not in said.stderr


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_api_page_is_current():
    assert api_page.PAGE.read_text(encoding="utf-8") == api_page.page(), "run `make docs`"


def test_every_public_function_describes_each_of_its_parameters():
    missing = [
        f"{package}.{name}({parameter})"
        for package, name, thing in api_page.public_names()
        if inspect.isfunction(thing)
        for parameter in inspect.signature(thing).parameters
        if not re.search(rf"\b{parameter}\b", thing.__doc__ or "")
    ]
    assert not missing
