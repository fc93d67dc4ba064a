"""The built-in surrogates: one of `deplete` for every design, and one of the paper's history."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.parallel import parallel_map
from afterheat.depletion.chain import SECONDS_PER_YEAR, evaluation_named, nuclides
from afterheat.depletion.histories import C20
from afterheat.depletion.records import read_records
from afterheat.surrogate.cooling import Cooling, cooling_from, with_build_up
from afterheat.surrogate.data import (
    DESIGN_RANGES,
    GRID_YEARS,
    LATTICE,
    MODEL_OUTPUTS,
    NUCLIDES,
    RANGES,
    REACTOR_TYPE,
)
from afterheat.surrogate.default.emulator import fit_smooth_emulator
from afterheat.surrogate.model import (
    BARE_ROD,
    AssemblySurrogate,
    DesignSurrogate,
    Inputs,
    Predictor,
)

# About those of Zr-95, Cm-242, Ce-144 with Ru-106, Cs-134 and Pu-241.
_HALF_LIVES_YEARS = [0.16, 0.45, 0.85, 2.0, 15.0]
_OF_THE_RODS = ["pellet_diameter_mm", "rod_diameter_mm", "pitch_mm", "fuel_density_g_cm3"]
# Assumed for the paper's history where a table gives none: three outages of 55 days.
_PAPER_OUTAGE_DAYS = 165.0


def fit_deplete_surrogate(runs: pd.DataFrame) -> AssemblySurrogate:
    """The registered model: an emulator for each design among the rows that `depleted` gave."""
    by_design = [rows for _, rows in runs.groupby("lattice", sort=False)]
    return AssemblySurrogate(
        parallel_map(_fit_design, by_design, "Designs"), decay_of_inventory(), {}
    )


def _fit_design(runs: pd.DataFrame) -> DesignSurrogate:
    kind, lattice = runs[["reactor_type", "lattice"]].iloc[0]
    x = with_build_up(_inputs(runs, DESIGN_RANGES[kind]), _HALF_LIVES_YEARS)
    emulator = fit_smooth_emulator(x, runs[MODEL_OUTPUTS].to_numpy())
    fuel = _default_fuel(kind, lattice)
    return DesignSurrogate(emulator, DESIGN_RANGES[kind], fuel, _HALF_LIVES_YEARS)


def _inputs(runs: pd.DataFrame, names: Iterable[str]) -> Inputs:
    return {name: runs[name].to_numpy() for name in names}


def paper_surrogate(predictor: Predictor) -> AssemblySurrogate:
    """A model of the paper's experiment: a bare rod, at the low mean power of assembly C20."""
    burnup, days = np.sum([(cycle.burnup_MWd_kgU, cycle.days) for cycle in C20], axis=0)
    fixed = _default_fuel(REACTOR_TYPE, LATTICE) | BARE_ROD
    design = DesignSurrogate(
        predictor, RANGES, fixed | {"specific_power_W_gU": 1000 * burnup / days}
    )
    return AssemblySurrogate([design], decay_of_inventory(), {"outage_days": _PAPER_OUTAGE_DAYS})


def heat_errors(model: AssemblySurrogate, runs: pd.DataFrame) -> pd.DataFrame:
    """By design, how far the heat on the grid of times is from `deplete`'s, in per cent."""
    rows, times = [], len(GRID_YEARS)
    for design in model.designs:
        own = runs[runs["lattice"] == design.fixed["lattice"]]
        bands = design.bands(_inputs(own, design.ranges), intervals=True)
        estimate, lower, upper = bands[:, :times] / own[MODEL_OUTPUTS[:times]].to_numpy().T
        rows.append(
            {
                "design": f"{design.fixed['reactor_type']} {design.fixed['lattice']}",
                "rms_pct": 100 * np.sqrt(np.square(estimate - 1).mean()),
                "largest_pct": 100 * np.abs(estimate - 1).max(),
                "coverage": ((lower <= 1) & (upper >= 1)).mean(),
            }
        )
    return pd.DataFrame(rows)


def _default_fuel(reactor_type: str, lattice: str) -> dict[str, Any]:
    """What `deplete` assumes of a design, in the quantities that no surrogate varies."""
    design = {"reactor_type": reactor_type, "lattice": lattice}
    row = pd.DataFrame([design | {"enrichment_wt_pct": 4.0, "burnup_MWd_kgU": 40.0}])
    fuel = read_records(row.assign(cooling_years=1.0)).fuel.iloc[0]
    return design | {name: float(fuel[name]) for name in (*_OF_THE_RODS, *BARE_ROD)}


def decay_of_inventory() -> Cooling:
    """The depletion model's own decay data, for the nuclides that the surrogate predicts."""
    data, at = evaluation_named("ENDF/B"), [nuclides().index[name] for name in NUCLIDES]
    per_year, mass = data.constants.decay_per_s[at] * SECONDS_PER_YEAR, nuclides().mass_u[at]
    moles = (data.branching[np.ix_(at, at)].T - np.eye(len(at))) * per_year
    return cooling_from(GRID_YEARS, NUCLIDES, moles * mass[:, None] / mass)
