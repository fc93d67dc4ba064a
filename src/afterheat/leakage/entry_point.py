"""The leakage study, as Afterheat finds it."""

from pathlib import Path
from typing import Any

from afterheat.core.study.contract import Study
from afterheat.core.study.job import Job
from afterheat.core.study.result import Model, Result
from afterheat.leakage.settings import Settings


class LeakageStudy(Study[Settings]):
    question = "Is the containment tight, and how early can I know?"
    paper = (
        "Wang et al. (2021), A Method of Containment Leakage Rate Estimation Based on "
        "Convolution Neural Network"
    )
    settings = Settings
    takes_methods = True

    def run(self, job: Job[Settings]) -> Result:
        from afterheat.leakage.study import run

        return run(job)

    def load(self, state: dict[str, Any], version: int) -> Model:
        from afterheat.leakage.model import load

        return load(state, version)

    def make_data(self, settings: Settings, seed: int, folder: Path) -> None:
        from afterheat.leakage.data import make_data

        make_data(settings.data, seed, folder)
