"""The calculated values' covariance: from the depletion model, or the user's samples or matrix.

Each is kept as a factor F, (cases, columns), whose F Fᵀ is the covariance of relative errors.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from afterheat.bias.benchmarks import Benchmarks
from afterheat.bias.paper.gaussian import covariance_factor
from afterheat.bias.physics import perturbed_heat
from afterheat.bias.settings import Assumed
from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError, refuse, source_of
from afterheat.core.tables import Column, Schema, check_table
from afterheat.depletion.draws import POWER_SD

MIN_DRAWS = 10
MAX_MATRIX_ROWS = 3000
MAX_SAMPLE_ROWS = 20_000
# How far a matrix printed with two decimals can be from symmetry and a unit diagonal.
ROUNDING = 0.0101
_ID_HEADERS = ("id", "assembly_id")
_DRAW_HEADERS = ("draw", "sample")
_UNNAMED_HEADER = "column_1"


class Sources(NamedTuple):
    """The depletion model's factors apart, and each design parameter's correlation with heat."""

    nuclear: FloatArray
    design: FloatArray
    parameters: pd.DataFrame

    def budget(self) -> pd.DataFrame:
        """Each case's uncertainties in %, and design's fraction of the variance (eqs. 4, 13)."""
        nuclear, design = (100 * np.linalg.norm(f, axis=1) for f in (self.nuclear, self.design))
        total = np.hypot(nuclear, design)
        return pd.DataFrame(
            {
                "nuclear_data_sd_pct": nuclear,
                "design_sd_pct": design,
                "calculated_sd_pct": total,
                "design_variance_fraction": (design / total) ** 2,
            }
        )


@dataclass(frozen=True)
class Uncertainty:
    """`applications` is the factor of any further cases in the user's file, by id."""

    factor: FloatArray
    burnup_sd: FloatArray
    applications: pd.DataFrame
    notes: tuple[str, ...] = ()
    sources: Sources | None = None


def from_depletion(
    benchmarks: Benchmarks, cycles: pd.DataFrame | None, draws: int, assumed: Assumed, seed: int
) -> Uncertainty:
    """Perturb nuclear data and design apart, with the same draws for every benchmark."""
    table = benchmarks.table
    _, nuclear_draws, design_draws, parameters = perturbed_heat(table, cycles, draws, seed)
    cause = "is outside the depletion model's range. Set bias.samples or bias.correlation"
    refuse(table, np.isnan(design_draws).any(axis=0), "cooling_years", cause)
    nuclear, design = covariance_factor(nuclear_draws.T), covariance_factor(design_draws.T)
    factor = np.hstack([nuclear, design])
    # A regression on all parameters at once is free of their chance correlation in the draws.
    centred = (parameters - parameters.mean()).to_numpy()
    slopes = pd.DataFrame(np.linalg.lstsq(centred, design_draws)[0].T, columns=parameters.columns)
    correlations = (slopes * parameters.std()).div(np.linalg.norm(factor, axis=1), axis=0)
    sensitivity = slopes["power"].to_numpy() / POWER_SD
    return Uncertainty(
        factor,
        burnup_sd=sensitivity * assumed.burnup_sd_pct / 100,
        applications=pd.DataFrame(np.empty((0, factor.shape[1]))),
        sources=Sources(nuclear, design, correlations),
    )


def keyed_schema(name: str, ids: Iterable[str], max_rows: int) -> Schema:
    """A table whose headers may be the benchmarks' ids. Its cells stay text for now."""
    known = {name.casefold() for name in ids}
    labels = (Column(header, "text", required=False) for header in _ID_HEADERS + _DRAW_HEADERS)
    return Schema(
        name,
        tuple(labels),
        match=lambda header: (
            Column(header, "text", blank=True) if header.casefold() in known else None
        ),
        max_rows=max_rows,
        partial=True,
    )


def from_samples(benchmarks: Benchmarks, samples: pd.DataFrame, assumed: Assumed) -> Uncertainty:
    """From perturbed results: a column for each id and a row for each draw, or the transpose."""
    ids, first = benchmarks.cases["id"], _id_header(samples)
    more_in_rows = ids.isin(samples[first]).sum() > ids.isin(samples.columns).sum()
    if first in _ID_HEADERS or (more_in_rows and first not in _DRAW_HEADERS):
        values = _by_id(samples)
    else:
        values = _numbers(
            samples.drop(columns=[*_DRAW_HEADERS, _UNNAMED_HEADER], errors="ignore")
        ).T
    values = values.set_axis(_spelt_as(values.index, ids))
    source = source_of(samples)
    _require_ids(benchmarks, values.index, source)
    if values.shape[1] < MIN_DRAWS:
        raise InputError(f"{source} has {values.shape[1]} draw(s), and {MIN_DRAWS} are needed.")
    for name in values.index[values.min(axis=1) == values.max(axis=1)]:
        raise InputError(f"{source}: the results for {name!r} are the same in every draw.")
    unit, mean = benchmarks.quantity.unit, values.mean(axis=1)
    for name in values.index[(unit is None) & (mean <= 0.5 * values.std(axis=1))]:
        raise InputError(
            f"{source}: the results for {name!r} average {mean[name]:.3g}. Give the perturbed "
            "results themselves, not their changes."
        )
    relative = values.div(unit or mean, axis=0)
    factor = pd.DataFrame(covariance_factor(relative.to_numpy()), values.index)
    note = f"Correlations come from {values.shape[1]} of the user's own perturbed results."
    return _supplied(benchmarks, factor, np.ones(len(ids)), assumed, [note])


def from_correlation(benchmarks: Benchmarks, matrix: pd.DataFrame, assumed: Assumed) -> Uncertainty:
    """From a square matrix with ids in its header, and in a first column or in the same order."""
    unlabelled = matrix.shape[0] == matrix.shape[1] and _id_header(matrix) not in _ID_HEADERS
    values = _numbers(matrix).set_axis(matrix.columns) if unlabelled else _by_id(matrix)
    source, rows = source_of(matrix), _spelt_as(values.index, benchmarks.cases["id"])
    values = values.set_axis(rows).set_axis(_spelt_as(values.columns, rows), axis=1)
    for name in values.index.symmetric_difference(values.columns):
        raise InputError(f"{source}: the id {name!r} heads a row or a column, but not both.")
    _require_ids(benchmarks, values.index, source)
    factor, repair = correlation_factor(values[values.index], source)
    notes = ["Correlations come from the user's own matrix.", *repair]
    table, quantity = benchmarks.table, benchmarks.quantity
    if (absolute := f"calculated_sd{quantity.suffix}") in table:
        sd = (table[absolute] / benchmarks.cases["scale"]).to_numpy()
    elif "calculated_sd_pct" in table:
        sd = table["calculated_sd_pct"].to_numpy() / 100
    else:
        sd = np.full(len(table), assumed.calculated_sd_pct / 100)
        notes.append(
            f"The table has no {absolute} or calculated_sd_pct, so the calculated values' "
            f"uncertainty is assumed to be {assumed.calculated_sd_pct:g}%."
        )
    return _supplied(benchmarks, pd.DataFrame(factor, values.index), sd, assumed, notes)


def correlation_factor(matrix: pd.DataFrame, source: str) -> tuple[FloatArray, list[str]]:
    """A factor of the matrix, and a note if rounding had left it slightly indefinite.

    Negative eigenvalues become zero, and the diagonal is scaled back to one.
    """
    given = matrix.to_numpy()
    faults = {
        "is not 1, as the diagonal of a correlation matrix is": np.diag(np.diag(given) - 1),
        "is outside -1 to 1": np.maximum(np.abs(given) - 1, 0),
        "differs from its mirror image across the diagonal": given - given.T,
    }
    for cause, size in faults.items():
        for i, j in np.argwhere(np.abs(size) > ROUNDING)[:1]:
            place = f"row {matrix.index[i]!r}, column {matrix.columns[j]!r}"
            raise InputError(f"{source}, {place}: {given[i, j]:g} {cause}.")
    values, vectors = np.linalg.eigh((given + given.T) / 2)
    # Independent rounding errors move an eigenvalue in proportion to the root of the size.
    if values[0] < -ROUNDING * np.sqrt(len(given)):
        raise InputError(
            f"{source} is not a correlation matrix: its least eigenvalue is {values[0]:.3g}, "
            "more negative than rounding can explain."
        )
    factor = vectors[:, values > 0] * np.sqrt(values[values > 0])
    factor /= np.linalg.norm(factor, axis=1, keepdims=True)
    change = np.abs(factor @ factor.T - given).max()
    repair = (
        f"The matrix was slightly indefinite or uneven (least eigenvalue {values[0]:.2g}) and "
        f"has been repaired. No correlation moved by more than {change:.2g}."
    )
    return factor, [repair] if change > 1e-9 else []


def _numbers(text: pd.DataFrame) -> pd.DataFrame:
    # Ids such as A-1 and A1 are spelt alike, so each header is matched as it stands.
    return check_table(text, Schema("numbers", (), match=Column))


def _id_header(text: pd.DataFrame) -> str:
    return next((header for header in _ID_HEADERS if header in text), text.columns[0])


def _spelt_as(names: pd.Index, known: Iterable[str]) -> pd.Index:
    """Names in the known ids' letter case, unless letter case alone tells two names apart."""
    spellings = {name.casefold(): name for name in known}
    respelt = names.map(lambda name: spellings.get(name.casefold(), name))
    return respelt if respelt.is_unique else names


def _by_id(text: pd.DataFrame) -> pd.DataFrame:
    first = _id_header(text)
    ids = check_table(text[[first]], Schema("ids", (Column(first, "text"),)))[first]
    refuse(text, ids.duplicated(), first, "is the id of an earlier row too")
    return _numbers(text.drop(columns=first)).set_axis(pd.Index(ids))


def _require_ids(benchmarks: Benchmarks, ids: pd.Index, source: str) -> None:
    table = benchmarks.table.sort_index()
    column = "id" if "id" in table else "assembly_id"
    if column not in table:
        raise InputError(f"{source_of(table)} needs a column id or assembly_id to match {source}.")
    refuse(table, ~table[column].isin(ids), column, f"is not among the ids of {source}")


def _supplied(
    benchmarks: Benchmarks, factor: pd.DataFrame, sd: FloatArray, assumed: Assumed, notes: list[str]
) -> Uncertainty:
    """Split the user's factor into the benchmarks' and the applications', and scale it by `sd`."""
    ids = benchmarks.cases["id"]
    applications = factor.drop(index=ids.unique()) * np.median(sd)
    if len(applications):
        notes.append(
            f"{len(applications)} further id(s), such as {applications.index[0]!r}, have no usable "
            "measurement. They are kept as applications, which the model can predict."
        )
    heat_sd = assumed.burnup_sensitivity * assumed.burnup_sd_pct / 100
    burnup_sd = np.full(len(ids), heat_sd if benchmarks.quantity.heat else 0.0)
    return Uncertainty(
        factor.loc[ids].to_numpy() * sd[:, None], burnup_sd, applications, tuple(notes)
    )
