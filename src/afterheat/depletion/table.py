"""The depletion model over a table of assemblies."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError
from afterheat.core.messages import warn
from afterheat.core.tables import ColumnMap, joined
from afterheat.depletion.assemblies import Assembly, assemblies_of, in_batches
from afterheat.depletion.chain import evaluation_named
from afterheat.depletion.chain import nuclides as followed
from afterheat.depletion.heat import HeatEstimate, cool, estimate_from
from afterheat.depletion.inventory import Inventory, positions
from afterheat.depletion.irradiation import irradiate
from afterheat.depletion.records import Date, Records, Table, read_records
from afterheat.depletion.sources import GAMMA_EDGES_MEV, gamma_source, neutron_source

_FEWEST_DRAWS, _MOST_DRAWS = 10, 5000
_MOST_CELLS = 50_000_000
_GAMMA_COLUMNS = [f"gammas_{a:g}_to_{b:g}_MeV_per_s_tU" for a, b in pairwise(GAMMA_EDGES_MEV)]


def deplete(
    assemblies: Table,
    cycles: Table | None = None,
    *,
    on: Date = None,
    nuclides: Sequence[str] = (),
    gamma: bool = False,
    evaluation: str = "ENDF/B",
    draws: int = 0,
    seed: int = 0,
    direct: bool = False,
    columns: ColumnMap = None,
) -> pd.DataFrame:
    """The decay heat of spent assemblies, with its 95% interval, activity and neutron source.

    Parameters
    ----------
    assemblies : data frame or path
        A row needs `reactor_type`, `enrichment_wt_pct`, `burnup_MWd_kgU`, and `cooling_years` or
        `discharge_date`. The interval narrows with each further column that it gives.
    cycles : data frame or path, optional
        `assembly_id`, `start`, `end` and `burnup_MWd_kgU` of each cycle, and any `boron_ppm`.
    on : date, optional
        The day for which the heat is wanted, counted from `discharge_date` or the last cycle.
    nuclides
        Each adds its mass, heat and activity per tonne; `["all"]` names every one.
    gamma
        Add the photons per second and tonne in each of 18 energy groups.
    evaluation : {"ENDF/B", "JEFF"}
        Whose fission yields and decay data.
    draws, seed
        With draws, add the heat's standard deviations from nuclear data and from design and
        operation, by sampling. The interval needs none.
    direct
        Solve each assembly's own neutron spectra in place of the tabulated ones: ten times slower.
    columns
        Your headers' meanings: a mapping from them to Afterheat's, or a file of one.

    Returns
    -------
    pandas.DataFrame
        The rows in order, on the caller's index, with `decay_heat_W_tU` and, given a mass,
        `decay_heat_W`; each one's `_lower` and `_upper`; `activity_Bq_tU`; `neutrons_per_s_tU`;
        `history_used`; `assumed`; and `left_empty`, the reason where a row has no heat.
    """
    records = read_records(assemblies, cycles, on, columns)
    emitters = evaluation_named(evaluation).emitters
    wanted = emitters if list(nuclides) == ["all"] else nuclides
    heated = list(dict.fromkeys(emitters[at] for at in positions(wanted, emitters)))
    weighed = [name for name in heated if name in followed().index]
    names = ["activity_Bq_tU", "neutrons_per_s_tU", *_GAMMA_COLUMNS * gamma]
    names += [f"{name}_g_tU" for name in weighed]
    names += [f"{name}_{unit}_tU" for unit in ("W", "Bq") for name in heated]
    _check_size(len(records.table), len(names), draws)

    years = records.fuel["cooling_years"].to_numpy()
    measure = partial(_measure, gamma, weighed, heated)
    results = cool(records, years, evaluation, direct, measure, len(names))
    heat = estimate_from(records, years, results)
    added = _heat_columns(records, heat) | dict(zip(names, results[:, 3:].T, strict=True))
    if draws:
        added |= _sampled(records, heat, evaluation, draws, seed)
    added["history_used"] = np.where(records.fuel["from_cycles"], "cycles", "typical")
    assumed = records.unsaid.dot(records.unsaid.columns + "; ").str.removesuffix("; ")
    added["assumed"] = np.where(records.faults.sound, assumed, "")
    added["left_empty"] = heat.left_empty.astype(str)
    warn_of_gaps(records, cycles is not None)
    result = joined(records.table, pd.DataFrame(added))
    return result.set_axis(assemblies.index) if isinstance(assemblies, pd.DataFrame) else result


def k_infinity_by_step(
    assemblies: Table,
    cycles: Table | None = None,
    *,
    evaluation: str = "ENDF/B",
    columns: ColumnMap = None,
) -> pd.DataFrame:
    """The k-infinity at power of each assembly's average rod, through its history.

    Parameters
    ----------
    assemblies, cycles, evaluation, columns
        As for `deplete`.

    Returns
    -------
    pandas.DataFrame
        A row for each step of each assembly: its `row` as messages number it, any
        `assembly_id`, and `days`, `burnup_MWd_kgU` and `k_infinity` at the step's end.
    """
    records = read_records(assemblies, cycles, None, columns, "unused")
    irradiations = assemblies_of(records)
    blocks = in_batches(partial(_by_step, evaluation), irradiations, "Depleting")
    by_row = {row: block for a, block in zip(irradiations, blocks, strict=True) for row in a.rows}
    blocks = [by_row[row] for row in sorted(by_row)]
    rows = np.repeat(sorted(by_row), [len(block) for block in blocks])
    steps = pd.DataFrame(np.vstack(blocks), columns=["days", "burnup_MWd_kgU", "k_infinity"])
    warn_of_gaps(records, cycles is not None)
    return records.table.filter(["assembly_id"]).iloc[rows].reset_index().join(steps)


def warn_of_gaps(records: Records, has_cycles: bool) -> None:
    """Tell of the rows that are left empty, and of what the user gave in vain."""
    for message in records.faults.messages:
        warn(f"Left empty: {message}")
    sound, table = records.faults.sound, records.table
    if has_cycles and (undated := (sound & ~records.fuel["from_cycles"]).sum()):
        warn(f"{undated} row(s) have no cycles, and get a typical history.")
    named = table.filter(["lattice", "fuel_design"])[sound & records.unsaid["lattice"]]
    if unknown := sorted(set(named.stack().dropna())):
        warn(
            f"The model has no lattice for {', '.join(unknown[:10])}. Those rows get the nearest "
            "or a typical one, and a wider interval."
        )
    if records.fuel["bred_plutonium"][sound].any():
        warn("Plutonium under 1.6% of enriched uranium is taken as bred in the core, and not used.")


def _heat_columns(records: Records, heat: HeatEstimate) -> dict[str, np.ndarray]:
    table, (lower, upper) = records.table, heat.interval()
    added: dict[str, np.ndarray] = {}
    if "cooling_years" not in table:
        added["cooling_years"] = records.fuel["cooling_years"].to_numpy()
    heats = {"decay_heat_W_tU": heat.heat_W_tU}
    if weighed := "uranium_kg" in table or "heavy_metal_kg" in table:
        heats["decay_heat_W"] = heat.heat_W
    for name, values in heats.items():
        added |= {name: values, f"{name}_lower": values * lower, f"{name}_upper": values * upper}
    if weighed and ("insert" in table or "insert_heat_W" in table):
        added["decay_heat_of_insert_W"] = heat.heat_W * heat.insert_W_tU / heat.heat_W_tU
    return added


def _sampled(
    records: Records, heat: HeatEstimate, evaluation: str, draws: int, seed: int
) -> dict[str, np.ndarray]:
    # Sampling needs much of SciPy, which would slow every other call's start.
    from afterheat.depletion.draws import draw_design, draw_nuclear_data
    from afterheat.depletion.fleet import sample_heat_of

    both = draw_nuclear_data(draws, seed, evaluation=evaluation), draw_design(draws, seed)
    years = records.fuel[["cooling_years"]].to_numpy()
    _, *factors = sample_heat_of(assemblies_of(records), years, *both, evaluation)
    return {
        f"decay_heat_sd_{source}_pct": 100 * np.std(each, 0, ddof=1)[:, 0] + 0 * heat.heat_W_tU
        for source, each in zip(("nuclear_data", "design"), factors, strict=True)
        if each is not None
    }


def _check_size(rows: int, columns: int, draws: int) -> None:
    if draws and not _FEWEST_DRAWS <= draws <= _MOST_DRAWS:
        raise InputError(f"Ask for {_FEWEST_DRAWS} to {_MOST_DRAWS:,} draws, not {draws:,}.")
    if rows * (columns + draws) > _MOST_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns + draws:,} results and draws are more than the "
            f"{_MOST_CELLS:,} values allowed. Ask for fewer nuclides or draws, or split the table."
        )


def _measure(gamma: bool, weighed: list[str], heated: list[str], fuel: Inventory) -> FloatArray:
    results = [fuel.activity_Bq_tU, neutron_source(fuel).total]
    if gamma:
        results.append(gamma_source(fuel).photons_per_s)
    if heated:
        results += [fuel.grams(weighed), fuel.watts(heated), fuel.becquerels(heated)]
    return np.column_stack(results)


def _by_step(evaluation: str, assembly: Assembly) -> FloatArray:
    run = irradiate(assembly.cell, assembly.history, evaluation)
    return np.column_stack([run.days, run.burnup_MWd_kgU, run.k_infinity])
