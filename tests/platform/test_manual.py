"""Every `bash` block of the manual runs, page by page, in a new workspace."""

import re

import pytest

from tests.conftest import ROOT

PAGES = {page.name: page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/*.md"))}
BLOCK = re.compile(r"^```bash\n(.*?)^```", re.M | re.S)


@pytest.mark.deployment
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if BLOCK.search(text)])
def test_the_commands_run(page, empty):
    empty.run("afterheat", "init", ".")
    said = empty.run("bash", "-euc", "\n".join(BLOCK.findall(PAGES[page])))
    assert "Traceback" not in said.stderr


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
