import os
from pathlib import Path

import pytest
from hypothesis import settings

from afterheat.core.models import load_model, save_model
from afterheat.core.parallel import using_workers
from afterheat.core.reference import MissingReference, reference_file
from afterheat.core.running.runner import new_job
from afterheat.core.settings import load_settings
from afterheat.core.study.contract import find_study

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# No test may write to the store of whoever runs it.
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "MLFLOW_RUN_ID"):
    os.environ.pop(name, None)
if folder := os.environ.get("AFTERHEAT_REFERENCE"):
    os.environ["AFTERHEAT_REFERENCE"] = str(Path(folder).resolve())


@pytest.fixture(scope="session", autouse=True)
def _one_process_in_a_scratch_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, using_workers(1):
        patch.chdir(tmp_path_factory.mktemp("workspace"))
        yield


@pytest.fixture(scope="session")
def reference():
    """reference("glass/x.csv") is the file's path. With no such folder set, it skips the test."""

    def find(relative):
        try:
            return reference_file(relative)
        except MissingReference as reason:
            if os.environ.get("AFTERHEAT_REFERENCE"):
                raise
            pytest.skip(str(reason))

    return find


@pytest.fixture(scope="session")
def quick_job():
    """quick_job("bias", "bias.x=1", data=path) is a Job on the study's smallest settings."""

    def make(study, *overrides, **files):
        kind = find_study(study).settings
        quick = ROOT / "experiments" / study / "quick.yaml"
        return new_job(study, load_settings(study, kind, quick, overrides), seed=0, **files)

    return make


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """stored("bias", model) is the model after it was saved and loaded."""

    def round_trip(study, model):
        folder = tmp_path_factory.mktemp("model")
        save_model(model, study, folder)
        return load_model(folder)

    return round_trip
