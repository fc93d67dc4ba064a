"""The `Study` interface, and how installed studies are found."""

from abc import ABC, abstractmethod
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import Any, Generic

from afterheat.core.errors import InputError, did_you_mean
from afterheat.core.study.job import Job
from afterheat.core.study.result import Model, Result
from afterheat.core.study.sections import S


class Study(ABC, Generic[S]):
    """What a package defines to add a study, and names in the `afterheat.studies` entry points.

    Opening a stored model imports this class, so import heavy libraries inside `run`.

    Attributes
    ----------
    question : str
        What the study answers, for the head of its report.
    settings : subclass of Section
        The types and bounds of its block of settings.
    tables : tuple of str
        The names of the tables that a run may be given beside its data.
    paper : str
        The reference of the paper that it reproduces, if any.
    takes_methods : bool
        Whether it compares `Job.own_methods` with its own.
    """

    question: str
    settings: type[S]
    tables: tuple[str, ...] = ()
    paper: str = ""
    takes_methods: bool = False

    @abstractmethod
    def run(self, job: Job[S]) -> Result:
        """Fit, score and describe. Afterheat stores, tracks and registers the result."""

    @abstractmethod
    def load(self, state: dict[str, Any], version: int) -> Model:
        """A model from its stored fields, which have this format version. See `from_state`."""

    def make_data(self, settings: S, seed: int, folder: Path) -> None:
        """Fill `folder` with simulated data, for `Job.default_data`. Optional."""
        raise InputError("This study generates no data.")

    def data_settings(self, settings: S) -> Any:
        """The settings that `make_data` reads, as plain values: by default the `data` block."""
        values = settings.model_dump(mode="json")
        return values.get("data", values)


def study_names() -> list[str]:
    """The installed studies' names, without importing any."""
    return sorted(_entry_points().names)


def find_study(name: str) -> Study[Any]:
    """The installed study of that name."""
    if name not in (names := study_names()):
        choices = f" The studies are {', '.join(names)}."
        raise InputError(f"There is no study {name!r}.{did_you_mean(name, names) or choices}")
    study: Study[Any] = _entry_points()[name].load()()
    return study


@cache
def _entry_points() -> EntryPoints:
    return entry_points(group="afterheat.studies")
