"""Models that a release stored must give the answers that it gave.

Each folder holds a model of one study's quick settings, as that format wrote it, with a question
and that release's answer. The viscosity models derive from SciGlass: see data/sciglass/NOTICE.md.
"""

from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

from afterheat.core.files import read_json
from afterheat.core.models import FORMAT_VERSION, load_model, predict_table
from afterheat.core.study.contract import study_names

STORED = Path(__file__).parent
MODELS = sorted(file.parent for file in STORED.glob("format_*/*/model.json"))


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_stored_model_answers_as_it_did(folder):
    answer = predict_table(load_model(folder), pd.read_csv(folder / "question.csv"))
    before = pd.read_csv(folder / "answer.csv")
    now = pd.read_csv(StringIO(answer.to_csv(index=False)))
    pd.testing.assert_frame_equal(now[before.columns], before, rtol=1e-4)


def test_every_study_has_a_model_of_the_first_format_and_every_format_a_model():
    stored = [read_json(folder / "model.json") for folder in MODELS]
    assert {model["study"] for model in stored if model["format"] == 1} == set(study_names())
    assert {model["format"] for model in stored} == set(range(1, FORMAT_VERSION + 1))
