"""The error of each numerical shortcut, against the calculation without it."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import expm

from afterheat.core.arrays import FloatArray
from afterheat.depletion.assemblies import read_assemblies
from afterheat.depletion.bateman import transmutation
from afterheat.depletion.cells import light_water_cell
from afterheat.depletion.chain import SECONDS_PER_DAY, evaluation_named
from afterheat.depletion.cram import evolve
from afterheat.depletion.draws import draw_design, draw_nuclear_data
from afterheat.depletion.fleet import sample_heat
from afterheat.depletion.histories import C20, STEPS_PER_HISTORY, steps_of, typical_history
from afterheat.depletion.irradiation import follow, irradiate
from afterheat.depletion.sampling import sample
from afterheat.depletion.spectrum import Lattice
from benchmarks.depletion.speed import C20_CELL, YEARS, random_assemblies
from benchmarks.harness import check, timed


def solver(folder: Path) -> pd.DataFrame:
    """One step of 100 days at the end of C20's life, beside SciPy's dense exponential."""
    run, system = irradiate(C20_CELL, C20), transmutation("ENDF/B")
    fixed, matrix = system.fixed_rates(evaluation_named("ENDF/B").constants), system.matrix
    rates, seconds = np.r_[fixed, 3e-10 * run.cross_sections[-1]], 100 * SECONDS_PER_DAY
    state = np.zeros(system.size)
    state[system.place] = run.discharge.amounts
    dense = np.zeros((system.size, system.size))
    rows = np.searchsorted(matrix.row_start, matrix.entry, side="right") - 1
    np.add.at(dense, (rows, matrix.column[matrix.entry]), matrix.coefficient * rates[matrix.rate])

    evolve(matrix, rates, seconds, state)
    ours, our_time = timed(lambda: [evolve(matrix, rates, seconds, state) for _ in range(2000)])
    theirs, their_time = timed(lambda: [expm(dense * seconds) @ state for _ in range(10)])
    present = theirs[0] > 1e-12
    error = np.abs(ours[0][present] / theirs[0][present] - 1).max()
    return pd.DataFrame(
        [
            check("largest relative difference from SciPy's expm", error, high=1e-5),
            check("one step, microseconds", 1e6 * our_time / len(ours)),
            check("SciPy's expm, microseconds", 1e6 * their_time / len(theirs)),
            check("speed over SciPy's", their_time / len(theirs) * len(ours) / our_time, low=2),
        ]
    )


def step_size(folder: Path) -> pd.DataFrame:
    """The default steps beside ten times as many."""
    lattice = Lattice(light_water_cell("PWR", "17x17", 4.0))
    constants = evaluation_named("ENDF/B").constants

    def results(burnup: float, steps: int) -> tuple[FloatArray, FloatArray]:
        schedule = steps_of(typical_history("PWR", burnup), steps)
        fuel = follow(lattice, schedule, "ENDF/B", constants).discharge
        names = ["U235", "Pu238", "Pu239", "Pu240", "Pu241", "Cm244", "Cs134", "Cs137", "Sm149"]
        return fuel.cooled(YEARS).decay_heat_W_tU, fuel.grams(names)

    rows = []
    for burnup in (40, 80):
        pairs = results(burnup, STEPS_PER_HISTORY), results(burnup, 10 * STEPS_PER_HISTORY)
        limits = {"heat": 0.15, "a main nuclide": 0.5}
        for (what, most), coarse, fine in zip(limits.items(), *pairs, strict=True):
            error = 100 * np.abs(coarse / fine - 1).max()
            rows.append(check(f"{burnup} MWd/kgU: largest change in {what}, %", error, high=most))
    return pd.DataFrame(rows)


def fleet_accuracy(folder: Path) -> pd.DataFrame:
    """Heat from the anchors' responses, beside each assembly's own sample."""
    # `sample` follows one rod, so these assemblies have no axial profile.
    table = random_assemblies(12, seed=1).assign(burnup_spread=0.0)
    nuclear, design = draw_nuclear_data(100, 0), draw_design(100, 0)
    heat = sample_heat(table, None, nuclear, design, cooling_years=YEARS)
    rows = []
    for source, drawn in {"nuclear": (nuclear, None), "design": (None, design)}.items():
        runs = [sample(a.cell, a.history, *drawn) for a in read_assemblies(table)]
        own = np.stack([run.discharge.cooled(YEARS).decay_heat_W_tU for run in runs], axis=1)
        fleet = getattr(heat, source)
        errors = [
            ("a draw's heat", fleet / own, 1),
            ("a standard deviation", fleet.std(0) / own.std(0), 4 if source == "nuclear" else 20),
        ]
        for what, ratio, guard in errors:
            name = f"{source} draws: largest error in {what}, %"
            rows.append(check(name, 100 * np.abs(ratio - 1).max(), high=guard))
    return pd.DataFrame(rows)
