"""The bias study, as Afterheat finds it."""

from pathlib import Path
from typing import Any

from afterheat.bias.settings import Settings
from afterheat.core.study.contract import Study
from afterheat.core.study.job import Job
from afterheat.core.study.result import Model, Result

PAPER = (
    "Shama et al. (2023), Analyses of the bias and uncertainty of SNF decay heat calculations "
    "using Polaris and ORIGEN"
)


class BiasStudy(Study[Settings]):
    question = "How far off is my decay-heat code for this assembly, and what margin covers it?"
    settings = Settings
    tables = ("cycles",)
    paper = PAPER
    takes_methods = True

    def run(self, job: Job[Settings]) -> Result:
        from afterheat.bias.study import run

        return run(job)

    def load(self, state: dict[str, Any], version: int) -> Model:
        from afterheat.bias.stored import load

        return load(state, version)

    def make_data(self, settings: Settings, seed: int, folder: Path) -> None:
        from afterheat.bias.data import make_data

        make_data(settings.data, seed, folder)
