from pathlib import Path

import pytest
import yaml

from afterheat.core.errors import InputError
from afterheat.core.running.runner import model_name
from afterheat.core.settings import load_params, load_settings
from afterheat.core.study.contract import find_study, study_names
from afterheat.core.study.sections import checked
from tests.conftest import ROOT


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_workspace_then_the_experiment_then_set():
    Path("params.yaml").write_text("seed: 1\nparallel: {workers: 3}")
    Path("e.yaml").write_text("seed: 2\nparallel: {scheduler: here}")
    assert load_params()["seed"] == 1
    assert load_params(Path("e.yaml"))["parallel"] == {"workers": 3, "scheduler": "here"}
    assert load_params(Path("e.yaml"), ["seed=3"])["seed"] == 3


def test_a_users_histories_replace_the_default_ones():
    batch = "{start: 2013-08-01, end: 2015-10-31, burnup_MWd_kgU: [0.22, 0.31]}"
    Path("e.yaml").write_text(f"bram: {{histories: {{declared: [{batch}]}}}}")
    assert list(load_params(Path("e.yaml"))["bram"]["histories"]) == ["declared"]


def test_text_is_never_interpolated():
    text = "${oc.env:HOME}"
    assert load_params(overrides=[f"parallel.scheduler={text}"])["parallel"]["scheduler"] == text


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sede=1", "no setting sede. Did you mean seed"),
        ("parallel.wrokers=1", "Did you mean parallel.workers"),
        ("workers=1", "Did you mean parallel.workers"),
        ("parallel.workers=0", r"Setting parallel.workers: .* \(got 0\)"),
        ("parallel=3", "Setting parallel"),
        ("seed=-1", "Setting seed"),
        ("seed", "KEY=VALUE"),
        ("seed=[1", "YAML"),
    ],
)
def test_a_bad_setting_is_named(override, message):
    with pytest.raises(InputError, match=message):
        load_params(overrides=[override])


@pytest.mark.parametrize("study", study_names())
def test_every_experiment_file_is_valid(study):
    kind = find_study(study).settings
    default = load_settings(study, kind)
    for experiment in (ROOT / "experiments" / study).glob("*.yaml"):
        assert load_settings(study, kind, experiment) != default, experiment
    # DVC and PyYAML users must read the same values as Afterheat does.
    assert checked(kind, yaml.safe_load((ROOT / "params.yaml").read_bytes())[study]) == default


@pytest.mark.parametrize(
    ("files", "custom", "name"),
    [
        ([], False, "bias"),
        (["Pool 2.csv", "x/long.yaml"], True, "bias-pool-2-long-custom"),
        (["paper.csv"], False, "bias-paper-run"),
        (["(!).csv"], False, "bias-file"),
    ],
)
def test_a_users_run_never_takes_a_built_in_name(files, custom, name):
    assert model_name("bias", None, [Path(file) for file in files], custom) == name


@pytest.mark.parametrize("name", ["../x", "a' or 1", "bram", "Bias", "mine-paper"])
def test_names_that_are_refused(name):
    with pytest.raises(InputError, match="--name"):
        model_name("bias", name, [], custom=False)
