"""Uncertainty and sensitivity of every row of a table, through a registered surrogate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.errors import InputError, did_you_mean, refuse
from afterheat.core.messages import track, warn
from afterheat.core.settings import load_settings
from afterheat.core.statistics.intervals import LEVEL, Z_95
from afterheat.core.tables import (
    ROW,
    Column,
    ColumnMap,
    Schema,
    as_table,
    check_table,
    joined,
    spelling_key,
)
from afterheat.depletion.records import Date
from afterheat.surrogate.model import Surrogate, dated, open_surrogate
from afterheat.surrogate.sampling import (
    perturbed,
    probabilities,
    saltelli_probabilities,
    sobol_indices,
)
from afterheat.surrogate.settings import Distribution, Settings, UncertaintySettings

MOST_EVALUATIONS = 1_000_000_000
MOST_SOBOL_ANALYSES = 20_000
_BLOCK_EVALUATIONS = 32_000
# The tails of an ordinary row's draws may pass the domain's edge by about a quarter of its span.
_NEAR = 1.5
_BOUNDS = ((1 - LEVEL) / 2, (1 + LEVEL) / 2)


def uq(
    model: Surrogate | str,
    table: pd.DataFrame | Path | str,
    *,
    outputs: Sequence[str] = (),
    settings: UncertaintySettings | None = None,
    sobol: bool = False,
    total: bool = False,
    on: Date = None,
    seed: int = 0,
    columns: ColumnMap = None,
) -> pd.DataFrame:
    """Carry the inputs' uncertainty through a surrogate, for every row of a table.

    Parameters
    ----------
    model : str or model
        A surrogate's registered name or URI, or what `open_model` returned.
    table : data frame or file
        The model's inputs. A column `X_sd` gives each row its own standard deviation of input `X`.
    outputs : list of str, optional
        Only these. By default, all.
    settings : UncertaintySettings, optional
        Draws, distributions and correlations. By default, `surrogate.uq` in `params.yaml`.
    sobol : bool
        Give first and total-order Sobol' indices, by row, output and input.
    total : bool
        Give each output's sum over the rows, with their errors independent and shared.
    on : date, optional
        For the built-in model, the day to which each `discharge_date` is counted.
    seed : int
        For the draws.
    columns : dict, optional
        From your headers to Afterheat's.

    Returns
    -------
    data frame
        Without `sobol` or `total`, the table on its own index with each output's mean `X`, `X_sd`,
        and the central 95% as `X_lower` and `X_upper`, in the output's unit.
    """
    if sobol and total:
        raise InputError("Choose one of --sobol and --total.")
    surrogate = open_surrogate(model)
    schema = surrogate.schema
    sds = [
        Column(f"{c.name}_sd", required=False, low=0)
        for c in schema.columns
        if c.kind == "number" and not schema.column_for(f"{c.name}_sd")
    ]
    rows = as_table(table, replace(schema, columns=(*schema.columns, *sds)), columns)
    if on is not None:
        rows = dated(rows, on)
    settings = settings or load_settings("surrogate", Settings).uq
    study = Propagation(surrogate, rows, settings, seed, outputs)
    if sobol or total:
        return study.sobol() if sobol else study.total()
    if isinstance(table, pd.DataFrame) and len(table) == len(rows):
        return study.by_row().set_axis(table.index)
    return study.by_row().reset_index(drop=True)


@dataclass
class Propagation:
    """The uncertain inputs of `frame`, carried through `model` to `outputs` (by default, all)."""

    model: Surrogate
    frame: pd.DataFrame
    settings: UncertaintySettings
    seed: int
    outputs: Sequence[str] = ()
    distributions: dict[str, Distribution] = field(init=False)

    def __post_init__(self) -> None:
        self.table = check_table(self.frame, self.model.schema)
        self.nominal, self.as_trained, _ = self.model.inputs_of(self.table)
        self.own_sds = self._own_sds()
        available = self.model.output_names(self.nominal)
        self.outputs = list(dict.fromkeys(_named(n, available, "output") for n in self.outputs))
        self.outputs = self.outputs or available
        self._positions = [available.index(name) for name in self.outputs]
        self.distributions = self._distributions()
        self.correlations = [self._correlation(*entry) for entry in self.settings.correlations]

    def by_row(self) -> pd.DataFrame:
        """The table with each output's mean, standard deviation and central 95% of the draws."""
        parts, shares = [], []
        for draws, inside in self._monte_carlo():
            bounds = np.quantile(np.sort(draws), _BOUNDS, axis=-1)
            parts.append(np.stack([draws.mean(axis=-1), draws.std(axis=-1, ddof=1), *bounds], 1))
            shares.append(inside)
        names = [f"{name}{end}" for name in self.outputs for end in ("", "_sd", "_lower", "_upper")]
        values = np.concatenate(parts, axis=-1).reshape(len(names), -1)
        added = pd.DataFrame(values.T, self.table.index, names)
        added = added.join(self._labels(np.concatenate(shares)))
        return joined(self.table, added)

    def total(self) -> pd.DataFrame:
        """Each output summed over the rows, with the rows' errors independent, and shared."""
        if all(name.endswith("_tU") for name in self.outputs):
            raise InputError(
                "Values per tonne do not add up. Give uranium_kg, to sum decay_heat_W."
            )
        for name, values in self.nominal.items():
            refuse(
                self.table, np.isnan(values), name, "the cell has no value, so there is no total"
            )
        rng = np.random.default_rng(self.seed)
        shared, independent = np.zeros((2, len(self.outputs), self.settings.draws))
        shares = []
        for draws, inside in self._monte_carlo():
            shared += draws.sum(axis=1)
            independent += rng.permuted(draws, axis=-1).sum(axis=1)
            shares.append(inside)
        labels = self._labels(np.concatenate(shares))
        return pd.DataFrame(
            {"output": name, "errors_between_rows": kind, "total": sums.mean()}
            | {"total_sd": sums.std(ddof=1)}
            | dict(zip(("total_lower", "total_upper"), np.quantile(sums, _BOUNDS), strict=True))
            | {"in_domain": labels["in_domain"].all(), "trained_on": self.model.trained_on}
            for name, *both in zip(self.outputs, independent, shared, strict=True)
            if not name.endswith("_tU")
            for kind, sums in zip(("independent", "shared"), both, strict=True)
        )

    def sobol(self) -> pd.DataFrame:
        """First and total-order Sobol' indices, for each row, output and uncertain input."""
        for first, second, coefficient in self.correlations:
            if coefficient:
                raise InputError(
                    f"Sobol' indices split the variance among independent inputs, but {first} and "
                    f"{second} are correlated ({coefficient:g}). Drop --sobol or the correlation."
                )
        if len(self.table) * len(self.outputs) > MOST_SOBOL_ANALYSES:
            raise InputError(
                f"Sobol' indices are limited to {MOST_SOBOL_ANALYSES:,} rows times outputs. "
                "Choose outputs with --outputs, or give fewer rows."
            )
        names = list(self.distributions)
        p = saltelli_probabilities(len(names), self.settings.sobol_samples, self.seed)
        tables, shares = [], []
        for _, values, inside in self._evaluations(p):
            shares.append(inside)
            tables += [
                sobol_indices(row.T, names, self.outputs, self.seed)
                for row in values.transpose(1, 0, 2)
            ]
        indices = pd.concat(tables, keys=self.table.index).droplevel(1)
        identity = self.table.filter(["assembly_id", "id"])
        return identity.join(indices).join(self._labels(np.concatenate(shares))).reset_index()

    def _monte_carlo(self) -> Iterator[tuple[FloatArray, FloatArray]]:
        """Blocks of draws (outputs, rows, draws) with the emulation error added to them."""
        count = self.settings.draws
        p = probabilities(list(self.distributions), self.correlations, count, self.seed)
        scores = np.random.default_rng([self.seed, 1]).standard_normal(count)
        scores = (scores - scores.mean()) / scores.std() / Z_95
        for nominal, draws, inside in self._evaluations(p):
            estimate, lower, upper = self.model.evaluate(nominal, True)[:, self._positions]
            never_negative = (lower >= 0) & (draws.min(axis=-1) >= 0)
            draws += (upper - estimate)[..., None] * np.maximum(scores, 0)
            draws += (estimate - lower)[..., None] * np.minimum(scores, 0)
            yield np.maximum(draws, np.where(never_negative, 0, -np.inf)[..., None]), inside

    def _evaluations(
        self, p: FloatArray
    ) -> Iterator[tuple[dict[str, FloatArray], FloatArray, FloatArray]]:
        """Blocks of rows: their inputs, outputs at `p`, and share of draws near the domain.

        Every row meets the same probabilities, so its result does not depend on the other rows.
        """
        if len(self.table) * len(p) > MOST_EVALUATIONS:
            raise InputError(f"Rows times draws must not pass {MOST_EVALUATIONS:,}.")
        size = max(_BLOCK_EVALUATIONS // len(p), 1)
        firsts = range(0, len(self.table), size)
        for first in track(firsts, len(firsts), "Blocks of rows"):
            nominal = {name: values[first : first + size] for name, values in self.nominal.items()}
            sds = {name: values[first : first + size] for name, values in self.own_sds.items()}
            inputs = perturbed(nominal, self.distributions, p, sds)
            values = self.model.evaluate(inputs, False)[0, self._positions]
            inside = self.model.covers(inputs, _NEAR).reshape(-1, len(p)).mean(axis=1)
            yield nominal, values.reshape(len(self.outputs), -1, len(p)), inside

    def _labels(self, shares: FloatArray) -> pd.DataFrame:
        in_domain: BoolArray = self.as_trained & self.model.covers(self.nominal) & (shares >= LEVEL)
        labels = {"draws_near_domain": shares, "in_domain": in_domain}
        return pd.DataFrame(labels | {"trained_on": self.model.trained_on}, self.table.index)

    def _own_sds(self) -> dict[str, FloatArray]:
        """The table's `X_sd` columns, by input X."""
        names = [name for name in self.nominal if f"{name}_sd" not in self.nominal]
        columns = tuple(Column(f"{name}_sd", required=False, low=0) for name in names)
        others = self.table.drop(columns=list(self.nominal), errors="ignore").assign(**{ROW: 0})
        table = check_table(others, Schema("uncertainties", columns))
        return {name: table[f"{name}_sd"].to_numpy() for name in names if f"{name}_sd" in table}

    def _distributions(self) -> dict[str, Distribution]:
        given = {
            _named(name, list(self.nominal), "input"): distribution
            for name, distribution in self.settings.distributions.items()
        }
        given |= {name: Distribution(sd=0) for name in self.own_sds if name not in given}
        if not given:
            given, text = self.model.default_distributions(self.settings.default_relative_sd)
            if not given:
                raise InputError("Every input is a switch. Set surrogate.uq.distributions.")
            warn(f"No surrogate.uq.distributions are set, so {text}.")
        for name, distribution in given.items():
            values = self.nominal[name]
            if distribution.kind == "lognormal":
                refuse(self.table, values <= 0, name, "is not positive, as a lognormal needs")
            if distribution.low is not None:
                refuse(self.table, values < distribution.low, name, "is below its distribution")
            if distribution.high is not None:
                refuse(self.table, values > distribution.high, name, "is above its distribution")
        return given

    def _correlation(self, first: str, second: str, value: float) -> tuple[str, str, float]:
        names = list(self.distributions)
        return (
            _named(first, names, "uncertain input"),
            _named(second, names, "uncertain input"),
            value,
        )


def _named(name: str, known: Sequence[str], what: str) -> str:
    """The known name that a user's spelling means."""
    if name in known:
        return name
    for candidate in known:
        if spelling_key(name) in (
            spelling_key(candidate),
            spelling_key(candidate.removesuffix("_g_tU")),
        ):
            return candidate
    hint = did_you_mean(name, known) or f" There are: {', '.join(known[:40])}."
    raise InputError(f"There is no {what} {name} for this model and table.{hint}")
