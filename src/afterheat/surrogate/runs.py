"""A table of simulator runs: its columns, and its split into training and test rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray, IntArray
from afterheat.core.errors import InputError, source_of
from afterheat.core.messages import warn
from afterheat.core.tables import Column, Schema
from afterheat.surrogate.settings import FEWEST_TRAINING_ROWS, MOST_ROWS, Settings

_MOST_CELLS = 5_000_000
_CONVERTED_RUN = "source"
_FEWEST_RUNS = 6
_ADDED = ("in_domain", "trained_on", "interval")


def user_schema(settings: Settings) -> Schema:
    """The columns that the settings name, once they are known to be distinct."""
    if not settings.inputs or not settings.outputs:
        raise InputError(
            "Name the table's columns: --set 'surrogate.inputs=[a,b]' "
            "--set 'surrogate.outputs=[c,d]'."
        )
    names = [*settings.inputs, *settings.outputs]
    added = [*_ADDED, *(f"{name}_{end}" for name in settings.outputs for end in ("lower", "upper"))]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{name} is named twice in surrogate.inputs and surrogate.outputs.")
        if name in added:
            raise InputError(f"Predictions add a column {name}. Rename yours with --column.")
    hint = "Is it a code's mark for a failed run?"
    columns = tuple(Column(name, blank=True, low=-1e100, high=1e100, hint=hint) for name in names)
    if (run := settings.run_column or _CONVERTED_RUN) not in names:
        columns += (Column(run, "text", required=settings.run_column is not None),)
    return Schema("simulator", columns, max_rows=min(MOST_ROWS, _MOST_CELLS // len(names)))


def run_column(table: pd.DataFrame, settings: Settings) -> str | None:
    """The column that ties several rows to one simulator run, if whole runs can be held out."""
    name = settings.run_column or _CONVERTED_RUN
    if name not in table or table[name].is_unique:
        return None
    if (runs := table[name].nunique()) >= _FEWEST_RUNS:
        return name
    if settings.run_column:
        raise InputError(
            f"{source_of(table)}, column {name}: {runs} run(s) are too few to hold whole runs out. "
            f"{_FEWEST_RUNS} are needed."
        )
    warn(f"With {runs} run(s) in column {name}, errors and intervals hold along those runs only.")
    return None


def check_variety(train: pd.DataFrame, settings: Settings) -> None:
    """Refuse training rows that hold nothing to learn."""
    for role, names in (("input", settings.inputs), ("output", settings.outputs)):
        if (train[names].nunique() == 1).all():
            raise InputError(f"{source_of(train)}: every {role} is constant in the training rows.")


@dataclass(frozen=True)
class Split:
    """Training rows in a random order, so that their first n are a fair sample, and test rows."""

    inputs: list[str]
    outputs: list[str]
    train: pd.DataFrame
    test: pd.DataFrame
    run_column: str | None = None

    def runs(self, rows: pd.DataFrame) -> IntArray | None:
        """The simulator run that each row came from, where a run gives several."""
        return pd.factorize(rows[self.run_column], sort=True)[0] if self.run_column else None

    def groups(self, rows: pd.DataFrame) -> IntArray:
        """The unit that each row is held out with: its run, or else its set of inputs."""
        return rows.groupby(self.run_column or self.inputs).ngroup().to_numpy()

    def first(self, rows: int) -> tuple[FloatArray, FloatArray]:
        return self.train[self.inputs].to_numpy()[:rows], self.train[self.outputs].to_numpy()[:rows]

    def bands(self, predictor: Any) -> FloatArray:
        """Estimates and bounds on the test rows, (3, rows, outputs)."""
        bands: FloatArray = predictor.predict_interval(self.test[self.inputs].to_numpy())
        return bands

    def standardised(self, predictor: Any) -> FloatArray:
        """Truth, estimate and bounds in standard deviations, for the outputs that vary."""
        values = np.concatenate([self.test[self.outputs].to_numpy()[None], self.bands(predictor)])
        varies = np.isin(self.outputs, self.varying)
        return values[..., varies] / self.train[self.varying].to_numpy().std(axis=0)

    @property
    def varying(self) -> list[str]:
        return [name for name in self.outputs if self.train[name].nunique() > 1]


def split_table(table: pd.DataFrame, settings: Settings, seed: int) -> Split:
    """Shuffle the distinct rows. Those of one run, or else at the same inputs, stay on one side."""
    run = run_column(table, settings)
    distinct = table.drop_duplicates([*settings.inputs, *settings.outputs])
    distinct = distinct.sort_values([*settings.inputs, *settings.outputs])
    unit = distinct.groupby(run or settings.inputs).ngroup().to_numpy()
    units = unit.max() + 1
    held_out = max(round(settings.test_share * units), 2 if run else 3)
    rank = np.random.default_rng(seed).permutation(units)[unit]
    train = distinct[rank >= held_out].iloc[np.argsort(rank[rank >= held_out], kind="stable")]
    if len(train.drop_duplicates(settings.inputs)) < FEWEST_TRAINING_ROWS:
        raise InputError(
            f"{source_of(table)} has {units} distinct {'run(s)' if run else 'set(s) of inputs'}. "
            f"With {held_out} held out, fewer rows remain than the {FEWEST_TRAINING_ROWS} that a "
            "95% interval needs. `afterheat suggest --ranges FILE` lays out more runs."
        )
    test = distinct[rank < held_out].sort_index()
    return Split(settings.inputs, settings.outputs, train, test, run)
