"""Which assemblies to measure next."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from afterheat.bias.default import hierarchical
from afterheat.bias.model import DefaultModel
from afterheat.bias.scope import Applications
from afterheat.core.errors import InputError, source_of
from afterheat.core.tables import check_table, joined


def measure_next(
    model: DefaultModel,
    assemblies: pd.DataFrame,
    count: int,
    cycles: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """The `count` rows whose measurement would teach the most about the whole table, best first.

    `variance_reduction_pct` is the running total. Rows outside the area of applicability count
    too, so gaps in the benchmarks draw picks.
    """
    table = check_table(assemblies, model.schema)
    applications = model.scope.applications(table, cycles)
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
    return joined(table.loc[chosen.cases.index], pd.DataFrame(added, chosen.cases.index))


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
