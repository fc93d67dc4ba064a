"""The surrogate study, as Afterheat finds it."""

from pathlib import Path
from typing import Any

from afterheat.core.study.contract import Study
from afterheat.core.study.job import Job
from afterheat.core.study.result import Model, Result
from afterheat.surrogate.settings import Settings


class SurrogateStudy(Study[Settings]):
    question = "What are heat and inventory, with uncertainty, without another lattice run?"
    paper = (
        "Albà et al. (2023), Fast uncertainty quantification of spent nuclear fuel with neural "
        "networks"
    )
    settings = Settings
    takes_methods = True

    def run(self, job: Job[Settings]) -> Result:
        from afterheat.surrogate.study import run

        return run(job)

    def load(self, state: dict[str, Any], version: int) -> Model:
        from afterheat.surrogate.model import load

        return load(state, version)

    def make_data(self, settings: Settings, seed: int, folder: Path) -> None:
        from afterheat.surrogate.data import make_data

        make_data(settings.data, seed, folder)
