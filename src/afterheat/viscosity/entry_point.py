"""The viscosity study, as Afterheat finds it."""

from typing import Any

from afterheat.core.study.contract import Study
from afterheat.core.study.job import Job
from afterheat.core.study.result import Model, Result
from afterheat.viscosity.settings import Settings


class ViscosityStudy(Study[Settings]):
    question = "Will this glass pour?"
    settings = Settings
    paper = (
        "Ferguson et al. (2011), Modelling vitrified glass viscosity in a nuclear fuel "
        "reprocessing plant using neural networks"
    )
    takes_methods = True

    def run(self, job: Job[Settings]) -> Result:
        from afterheat.viscosity.study import run

        return run(job)

    def load(self, state: dict[str, Any], version: int) -> Model:
        from afterheat.viscosity.model import load

        return load(state, version)
