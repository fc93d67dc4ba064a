"""The bram study, as Afterheat finds it."""

from pathlib import Path
from typing import Any

from afterheat.bram.settings import Settings
from afterheat.core.study.contract import Study
from afterheat.core.study.job import Job
from afterheat.core.study.result import Model, Result


class BramStudy(Study[Settings]):
    question = "Does this waste sample agree with the declared reactor history?"
    paper = "Jung, Bosse and Göttsche, the Bayesian Reprocessing Waste Analysis Method (BRAM)"
    settings = Settings

    def run(self, job: Job[Settings]) -> Result:
        from afterheat.bram.study import run

        return run(job)

    def load(self, state: dict[str, Any], version: int) -> Model:
        from afterheat.bram.model import Surrogate
        from afterheat.core.models import from_state

        return from_state(Surrogate, state)

    def make_data(self, settings: Settings, seed: int, folder: Path) -> None:
        from afterheat.bram.data import make_data

        make_data(settings, seed, folder)

    def data_settings(self, settings: Settings) -> Any:
        return settings.model_dump(mode="json", include={"data", "reactor"})
