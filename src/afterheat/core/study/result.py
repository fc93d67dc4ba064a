"""What a study hands back."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
import pandas as pd

from afterheat.core.files import json_md5
from afterheat.core.tables import Schema

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Origin = Literal["measured", "simulated", "user"]


class Model(Protocol):
    """What a study registers: a dataclass with these members.

    Its fields are what is stored. They may hold scalars, NumPy arrays, lists, dicts, a
    `StoredFrame`, and further such dataclasses.
    """

    @property
    def schema(self) -> Schema:
        """The table that it takes."""

    @property
    def example(self) -> pd.DataFrame:
        """A few rows of such a table, with none of a user's own data."""

    @property
    def options(self) -> Mapping[str, Any]:
        """The keywords that `predict` takes, with their scalar defaults."""

    def predict(self, table: pd.DataFrame, /, *args: Any, **options: Any) -> pd.DataFrame:
        """The added columns for a checked table, on its index or on a named one of their own."""


@dataclass(frozen=True)
class Method:
    """A trial or a compared method: one child run. Those compared share their metrics' names."""

    name: str
    metrics: Mapping[str, float]
    params: Mapping[str, Any] = field(default_factory=dict)
    curves: Mapping[str, Sequence[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Topic:
    """A section of the report. Blank lines in `text` part its paragraphs.

    The index of reports shows the figure of the `key` topic, or else the first.
    """

    title: str
    text: str
    table: pd.DataFrame | None = None
    figure: Figure | None = None
    key: bool = False


@dataclass(frozen=True)
class Candidate:
    """A model to register, with its held-out score: lower is better.

    Scores are compared only between versions with the same `held_out` fingerprint. `metric`
    says what the score is, in words, with its unit.
    """

    model: Model
    score: float
    held_out: str
    metric: str = "score"


class Described(Protocol):
    """What a report shows: a `Result`, or a sweep's comparison."""

    @property
    def answer(self) -> str: ...
    @property
    def origin(self) -> Origin: ...
    @property
    def topics(self) -> Sequence[Topic]: ...
    @property
    def metrics(self) -> Mapping[str, float]: ...


@dataclass(frozen=True)
class Result:
    """A finished study.

    Attributes
    ----------
    answer : str
        The sentences that open the report.
    metrics, timings : dict
        The metrics repeat for the same seed, so whatever a clock measured goes in `timings`.
    headline : list of str
        The few metrics that DVC and a sweep show, the most important first. By default, the first
        four.
    methods : list of Method
        Those compared. The default is called "default", and the paper's begin with "paper".
    held_out : data frame, optional
        Each compared method's predictions of one quantity on rows that it was not fitted to, with
        the columns `method`, `fold`, `group`, `observed`, `predicted`, `lower` and `upper`. It is
        what `dvc plots` draws, and what a sweep resamples by `group`.
    files : dict
        Further outputs by file name.
    """

    answer: str
    origin: Origin
    metrics: Mapping[str, float]
    methods: Sequence[Method]
    predictions: pd.DataFrame
    topics: Sequence[Topic]
    model: Candidate
    paper_model: Candidate | None = None
    files: Mapping[str, pd.DataFrame | bytes] = field(default_factory=dict)
    timings: Mapping[str, float] = field(default_factory=dict)
    headline: Sequence[str] = ()
    held_out: pd.DataFrame | None = None


def metric_name(*words: object) -> str:
    """Words as a name that MLflow takes: "plant's method" and 5 give `plant_method_5`."""
    text = re.sub(r"'s\b|\(.*?\)", "", " ".join(map(str, words)).lower())
    return "_".join(re.findall(r"\w+", text))


def fingerprint(*parts: Any) -> str:
    """A hash that says which rows were held out, and how, for `Candidate.held_out`.

    Parameters
    ----------
    *parts : data frames, arrays or scalars
    """
    frames = (p if isinstance(p, pd.DataFrame) else pd.DataFrame(np.ravel(p)) for p in parts)
    return json_md5([pd.util.hash_pandas_object(f, index=False).tolist() for f in frames])
