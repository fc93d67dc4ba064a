from pathlib import Path

import pytest

from afterheat import convert

CASES = Path(__file__).with_name("cases")


@pytest.fixture
def convert_text(tmp_path):
    def run(name, text, **options):
        (tmp_path / name).write_text(text)
        return convert(tmp_path / name, **options)

    return run
