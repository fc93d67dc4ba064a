"""Sampled decay heat for any number of assemblies, at about the cost of their nominal runs.

How much a draw changes each nuclide depends smoothly on enrichment and burnup, and little on
anything else. So the draws are run on a few anchor assemblies only. Each assembly's own nominal
inventory is multiplied by the anchors' interpolated changes, and cooled with the draw's own data.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from afterheat.core.arrays import FloatArray
from afterheat.core.parallel import parallel_map
from afterheat.depletion.anchors import MOX_URANIUM_WT_PCT, PLUTONIUM_CONTENTS
from afterheat.depletion.assemblies import Assembly, in_batches, read_assemblies
from afterheat.depletion.bateman import decay_matrix
from afterheat.depletion.cells import light_water_cell
from afterheat.depletion.chain import SECONDS_PER_YEAR, Constants, evaluation_named
from afterheat.depletion.cram import evolve_each
from afterheat.depletion.designs import TYPICAL
from afterheat.depletion.discharge import discharged
from afterheat.depletion.draws import NuclearDraws
from afterheat.depletion.histories import through_burnups
from afterheat.depletion.inventory import watts_per_mole
from afterheat.depletion.sampling import sample
from afterheat.depletion.tabulated import between

_LATTICES = {"PWR": "17x17", "BWR": "8x8"}
_ENRICHMENTS = np.array([0.7, 1.3, 2.0, 3.0, 4.3, 6.0])
_BURNUPS = np.array([0.1, 1, 3, 6, *range(10, 81, 5)], float)
_YEARS = np.r_[np.geomspace(1e-4, 1, 13)[:-1], np.geomspace(1, 1e5, 41)]

Anchor = tuple[str, float, float]  # reactor type, enrichment and plutonium content


@dataclass(frozen=True)
class HeatSample:
    """Decay heat in W/tU. Under both kinds of draw it is `nuclear * design / nominal`."""

    nominal: FloatArray  # [row]
    nuclear: FloatArray | None  # [draw, row]
    design: FloatArray | None  # [draw, row]


def sample_heat(
    table: pd.DataFrame,
    cycles: pd.DataFrame | None = None,
    nuclear: NuclearDraws | None = None,
    design: pd.DataFrame | None = None,
    *,
    shared_nuclear: bool = True,
    shared_design: bool = True,
    seed: int = 0,
    cooling_years: ArrayLike | None = None,
    evaluation: str = "ENDF/B",
) -> HeatSample:
    """The heat of each row of a table, under each draw.

    Parameters
    ----------
    table, cycles
        Checked tables of assemblies, with `cooling_years`, and of their cycles.
    nuclear, design
        From `draw_nuclear_data`, which brings its own evaluation, and from `draw_design`.
    shared_nuclear, shared_design
        Whether all assemblies see the same draws. If not, each one's are shuffled, by `seed`.
    cooling_years
        Times that replace the table's column, and give the results a last axis.
    evaluation
        Whose yields and decay data, where there is no `nuclear`.

    Returns
    -------
    HeatSample
        `nominal` [row], and `nuclear` and `design` [draw, row], in W/tU.
    """
    evaluation = evaluation if nuclear is None else nuclear.evaluation
    assemblies = read_assemblies(table, cycles)
    years = table["cooling_years"].to_numpy()[:, None]
    if cooling_years is not None:
        years = np.tile(np.ravel(cooling_years), (len(table), 1))
    nominal, *factors = sample_heat_of(assemblies, years, nuclear, design, evaluation)
    shape = (len(table),) if cooling_years is None else years.shape
    # Twins share an irradiation here, but in a reactor each had its own.
    ids = table.get("assembly_id", pd.Series(np.nan, table.index))
    codes = pd.factorize(ids)[0]
    identity = np.where(codes < 0, len(table) + np.arange(len(table)), codes)

    def sampled(heat: FloatArray | None, shared: bool, source: int) -> FloatArray | None:
        if heat is None:
            return None
        if not shared:
            for row, number in enumerate(identity):
                order = np.random.default_rng([seed, source, number]).permutation(len(heat))
                heat[:, row] = heat[order, row]
        heat *= nominal
        return heat.reshape(len(heat), *shape)

    both = map(sampled, factors, (shared_nuclear, shared_design), (1, 0))
    return HeatSample(nominal.reshape(shape), *both)


def sample_heat_of(
    assemblies: list[Assembly],
    years: FloatArray,
    nuclear: NuclearDraws | None,
    design: pd.DataFrame | None,
    evaluation: str,
) -> tuple[FloatArray, FloatArray | None, FloatArray | None]:
    """The nominal heat [row, time], and each kind of draw's factors on it [draw, row, time]."""
    tasks = [(assembly, years[assembly.rows]) for assembly in assemblies]
    results = in_batches(partial(_nominal, evaluation), tasks, "Depleting")
    nominal = np.full(years.shape, np.nan)
    for assembly, (_, heat) in zip(assemblies, results, strict=True):
        nominal[assembly.rows] = heat

    def factors_of(draws: NuclearDraws | pd.DataFrame | None) -> FloatArray | None:
        if draws is None:
            return None
        response = _Response(assemblies, draws, evaluation)
        factors = np.full((len(draws), *years.shape), np.nan)
        for assembly, (moles, _) in zip(assemblies, results, strict=True):
            factors[:, assembly.rows] = response.factors(assembly, moles, years[assembly.rows])
        return factors

    return nominal, factors_of(nuclear), factors_of(design)


def _nominal(evaluation: str, task: tuple[Assembly, FloatArray]) -> tuple[FloatArray, FloatArray]:
    assembly, years = task
    fuel = discharged(assembly, evaluation)
    return fuel.amounts, fuel.cooled(years).decay_heat_W_tU


class _Response:
    """One set of draws, run on the anchors that these assemblies lie between."""

    def __init__(
        self, assemblies: list[Assembly], draws: NuclearDraws | pd.DataFrame, evaluation: str
    ) -> None:
        anchors = sorted({anchor for assembly in assemblies for anchor, _ in _anchors(assembly)})
        changes = parallel_map(partial(_changes, draws, evaluation), anchors, "Sampling")
        self.changes = dict(zip(anchors, changes, strict=True))
        evaluated = Constants(*(values[None] for values in evaluation_named(evaluation).constants))
        self.nominal_worth = _worth(evaluation, evaluated)[:, 0]
        drawn = draws.constants if isinstance(draws, NuclearDraws) else evaluated
        self.worth = _worth(evaluation, drawn)

    def factors(self, assembly: Assembly, moles: FloatArray, years: FloatArray) -> FloatArray:
        """Each draw's heat over the nominal heat [draw, *years.shape]."""
        drawn = moles.astype(np.float32) * sum(
            across * along * self.changes[anchor][node]
            for anchor, across in _anchors(assembly)
            for node, along in _neighbours(_BURNUPS, assembly.fuel.burnup_MWd_kgU)
        )
        times = [_neighbours(np.log(_YEARS), time) for time in np.log(years.clip(1e-4)).ravel()]
        at_node = {
            node: np.vecdot(self.worth[node], drawn) / (self.nominal_worth[node] @ moles)
            for node in {node for pair in times for node, _ in pair}
        }
        factors = [sum(weight * at_node[node] for node, weight in pair) for pair in times]
        return np.transpose(factors).reshape(-1, *years.shape)


def _neighbours(nodes: FloatArray, value: float) -> list[tuple[int, float]]:
    """The two nodes around a value, with their weights in linear interpolation."""
    below, share = between(nodes, value)
    return [(int(below), float(1 - share)), (int(below) + 1, float(share))]


def _anchors(assembly: Assembly) -> list[tuple[Anchor, float]]:
    kind, content = assembly.fuel.reactor_type, assembly.fuel.plutonium_wt_pct
    if content:
        around = _neighbours(PLUTONIUM_CONTENTS, content)
        return [((kind, MOX_URANIUM_WT_PCT, PLUTONIUM_CONTENTS[at]), w) for at, w in around if w]
    around = _neighbours(_ENRICHMENTS, assembly.fuel.enrichment_wt_pct)
    return [((kind, _ENRICHMENTS[at], 0.0), weight) for at, weight in around if weight]


def _changes(draws: NuclearDraws | pd.DataFrame, evaluation: str, anchor: Anchor) -> FloatArray:
    """Each nuclide's drawn over nominal amount [burnup, draw, nuclide]."""
    kind, enrichment, content = anchor
    cell = light_water_cell(
        kind, _LATTICES[kind], enrichment, cobalt_g_tU=1.0, plutonium_wt_pct=content
    )
    history = through_burnups(_BURNUPS, TYPICAL[kind].specific_power_W_gU, TYPICAL[kind].boron_ppm)
    if isinstance(draws, NuclearDraws):
        runs = sample(cell, history, nuclear=draws)
    else:
        runs = sample(cell, history, design=draws, evaluation=evaluation)
    drawn, nominal = runs.cycle_ends.amounts, runs.nominal.cycle_ends.amounts
    changes = np.divide(drawn, nominal, out=np.ones(drawn.shape), where=nominal > 0)
    return np.ascontiguousarray(changes.transpose(1, 0, 2), np.float32)


def _worth(evaluation: str, constants: Constants) -> FloatArray:
    """Watts after each cooling time per mole at discharge [time, draw, nuclide]: the adjoint."""
    heat = watts_per_mole(evaluation, constants.decay_per_s, constants.decay_eV)
    adjoint = decay_matrix(evaluation, transposed=True)
    worth = evolve_each(adjoint, constants.decay_per_s, _YEARS * SECONDS_PER_YEAR, heat)
    return np.ascontiguousarray(worth.transpose(1, 0, 2), np.float32)
