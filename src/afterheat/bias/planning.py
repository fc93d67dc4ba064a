"""Which assemblies to measure next."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from afterheat.bias.default import hierarchical
from afterheat.bias.model import DefaultModel
from afterheat.bias.pool import default_model
from afterheat.bias.scope import Applications
from afterheat.core.errors import InputError, source_of
from afterheat.core.tables import ColumnMap, as_table, joined
from afterheat.depletion.records import Date, Table
from afterheat.depletion.schemas import CYCLES


def measure_next(
    model: DefaultModel | str,
    assemblies: Table,
    count: int,
    cycles: Table | None = None,
    *,
    on: Date = None,
    columns: ColumnMap = None,
) -> pd.DataFrame:
    """Choose the assemblies whose measurement would teach the most about the whole table.

    Rows outside the area of applicability count too, so gaps in the benchmarks draw picks.

    Parameters
    ----------
    model : str or model
        A bias study's default model: its registered name, an MLflow URI, or the opened model.
    assemblies : data frame or file
        The table that the model takes.
    count : int
        How many to choose.
    cycles : data frame or file, optional
        The assemblies' operating histories.
    on : date, optional
        The day to which cooling is counted from `discharge_date`.
    columns : dict, optional
        From your headers to Afterheat's.

    Returns
    -------
    data frame
        The chosen rows, best first, with a data frame's own labels. `variance_reduction_pct` is
        the running total of the cut in the variance of the errors that all rows share.
    """
    model = default_model(model)[0]
    table = as_table(assemblies, model.schema, columns)
    dated = None if cycles is None else as_table(cycles, CYCLES, columns)
    applications = model.scope.applications(table, dated, on)
    applications = applications.take(applications.cases["calculated"].notna().to_numpy())
    picks = dict(islice(_greedy_picks(model, applications), count))
    if not picks:
        raise InputError(f"{source_of(table)} has no row that is unmeasured and can be calculated.")
    chosen = applications.take(list(picks))
    added = {
        "rank": np.arange(1, len(picks) + 1),
        "variance_reduction_pct": 100 * np.cumsum(list(picks.values())),
        "in_domain": chosen.reasons == "",
        "trained_on": model.scope.origin,
    }
    ranked = joined(table.loc[chosen.cases.index], pd.DataFrame(added, chosen.cases.index))
    if isinstance(assemblies, pd.DataFrame) and len(assemblies) == len(table):
        return ranked.set_axis(assemblies.index[table.index.get_indexer(ranked.index)])
    return ranked


def _greedy_picks(model: DefaultModel, applications: Applications) -> Iterator[tuple[int, float]]:
    """Positions, each with the share that it removes of the shared error's summed variance.

    Each is the best given those before it: a greedy Bayesian I-optimal design. A row that names no
    facility goes to the one that has measured the most of its reactor type.
    """
    (cases, loadings), effects = applications[:2], model.effects
    name = cases.get("assembly_id", cases["id"])
    open_rows = ~name.isin(model.names).to_numpy()
    if not open_rows.any():
        return
    usual = np.take(effects.levels["facility"], effects.design(cases, loadings).facility)
    facility = cases["facility"].where(cases["facility"].notna(), usual)
    design = effects.design(cases.assign(facility=facility), loadings)
    unshared = np.add(*hierarchical.unshared_variances(model.posterior, design))
    covariance = np.cov(model.posterior.coefficients, rowvar=False)
    targets = effects.of_true_value(design) * cases[["scale"]].to_numpy()
    stake = targets.T @ targets
    stake /= np.sum(stake * covariance)
    while open_rows.any():
        shifts = design.effects @ covariance
        variance = np.vecdot(shifts, design.effects) + unshared
        gain = np.where(open_rows, np.vecdot(shifts @ stake, shifts) / variance, -np.inf)
        best = int(gain.argmax())
        yield best, gain[best]
        covariance -= np.outer(shifts[best], shifts[best]) / variance[best]
        open_rows &= (name != name.iloc[best]).to_numpy()
        open_rows[best] = False
