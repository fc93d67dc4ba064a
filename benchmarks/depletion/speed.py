"""The depletion model against the clock."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.parallel import using_workers
from afterheat.core.tables import check_table
from afterheat.depletion.cells import light_water_cell
from afterheat.depletion.designs import DESIGNS
from afterheat.depletion.draws import draw_design, draw_nuclear_data
from afterheat.depletion.heat import estimate_heat
from afterheat.depletion.histories import C20
from afterheat.depletion.irradiation import irradiate
from afterheat.depletion.sampling import sample
from afterheat.depletion.schemas import ASSEMBLIES
from benchmarks.harness import check, command_cost, timed

C20_CELL = light_water_cell("PWR", "15x15", 3.095, fuel_temperature_K=887)
YEARS = (2, 10, 20, 100, 1000)
# Albà et al. (2023), for a full two-dimensional lattice and on their hardware.
_CASMO5_SECONDS = 58


def random_assemblies(count: int, seed: int) -> pd.DataFrame:
    """Assemblies of every design, no two alike in geometry, temperature or history."""
    rng = np.random.default_rng(seed)
    designs = [(kind, name) for kind, lattices in DESIGNS.items() for name in lattices]
    table = pd.DataFrame(rng.choice(designs, count), columns=["reactor_type", "lattice"])
    boiling = table["reactor_type"] == "BWR"
    table = table.assign(
        enrichment_wt_pct=(enrichment := rng.uniform(1.5, 5, count)),
        burnup_MWd_kgU=enrichment * rng.uniform(6, 14, count),
        cooling_years=rng.uniform(1, 60, count),
        specific_power_W_gU=rng.uniform(18, 42, count),
        fuel_temperature_K=rng.uniform(700, 1100, count),
        fuel_density_g_cm3=rng.uniform(10, 10.6, count),
        boron_ppm=np.where(boiling, np.nan, rng.uniform(200, 900, count)),
        void_fraction=np.where(boiling, rng.uniform(0.2, 0.6, count), np.nan),
    )
    return check_table(table, ASSEMBLIES)


def one_history(folder: Path) -> pd.DataFrame:
    """C20 from its cell to its heat."""

    def heat() -> FloatArray:
        return irradiate(C20_CELL, C20).discharge.cooled(YEARS).decay_heat_W_tU

    heat()
    seconds = np.median([timed(heat)[1] for _ in range(50)])
    return pd.DataFrame(
        [
            check("C20, CPU milliseconds", 1000 * seconds, high=50),
            check("speed over CASMO5's published time", _CASMO5_SECONDS / seconds, low=1000),
        ]
    )


def perturbed_histories(folder: Path) -> pd.DataFrame:
    """1,000 draws of nuclear data, design and operation together, on C20."""

    def heat(count: int, direct: bool) -> FloatArray:
        draws = draw_nuclear_data(count, 0), draw_design(count, 0)
        return sample(C20_CELL, C20, *draws, direct=direct).discharge.cooled(YEARS).decay_heat_W_tU

    heat(1, direct=False)
    fast, seconds = timed(lambda: heat(1000, direct=False))
    direct, direct_seconds = timed(lambda: heat(1000, direct=True))
    return pd.DataFrame(
        [
            check("1,000 histories, CPU seconds", seconds, high=5),
            check("1,000 direct histories, CPU seconds", direct_seconds),
            check("largest difference in heat, %", 100 * np.abs(fast / direct - 1).max(), high=0.3),
        ]
    )


def _random_cycles(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Two to six cycles for each row, each with its own burnup, power, boron and outage."""
    rng, rows = np.random.default_rng(seed), []
    for row in table.itertuples():
        start = pd.Timestamp("2000-01-01")
        for burnup in row.burnup_MWd_kgU * rng.dirichlet(np.full(rng.integers(2, 7), 8)):
            end = start + pd.Timedelta(days=1000 * burnup / rng.uniform(12, 48))
            boron = rng.uniform(200, 1000) if row.reactor_type == "PWR" else np.nan
            rows.append((row.assembly_id, start, end, burnup, boron))
            start = end + pd.Timedelta(days=rng.choice([30, 90, 500], p=[0.6, 0.3, 0.1]))
    names = ["assembly_id", "start", "end", "burnup_MWd_kgU", "boron_ppm"]
    return pd.DataFrame(rows, columns=names)


def tabulated_cross_sections(folder: Path) -> pd.DataFrame:
    """Heat from one hour to 100,000 years by the shipped tables, beside the direct calculation."""
    typical = random_assemblies(500, seed=7)
    dated = random_assemblies(250, seed=8).assign(assembly_id=np.arange(250).astype(str))
    rng, corners = np.random.default_rng(9), random_assemblies(250, seed=9)
    corners["enrichment_wt_pct"] = rng.uniform(0.7, 6, 250)
    corners["burnup_MWd_kgU"] = (corners["enrichment_wt_pct"] * rng.uniform(2, 25, 250)).clip(1, 80)
    corners["specific_power_W_gU"] = rng.uniform(8, 60, 250)
    corners["void_fraction"] += rng.uniform(-0.2, 0.15, 250)
    sets = {
        "500 typical histories": (typical, None),
        "250 random cycles tables": (dated, _random_cycles(dated, seed=8)),
        "250 over the tables' whole range": (corners, None),
    }
    rows, years = [], np.geomspace(1 / 8766, 1e5, 19)
    with using_workers(1):
        for label, tables in sets.items():
            work = partial(estimate_heat, *tables, cooling_years=years)
            (fast, seconds), (direct, slow) = timed(work), timed(partial(work, direct=True))
            errors = 100 * np.abs(fast.heat_W_tU / direct.heat_W_tU - 1).max(1)
            admitted = 0.35 if tables[0] is corners else None
            rows += [
                check(f"{label}: largest difference in heat, %", errors.max(), None, 0.3, admitted),
                check(f"{label}: the median assembly's, %", np.median(errors)),
                check(f"{label}: speed over the direct calculation", slow / seconds),
            ]
    return pd.DataFrame(rows)


def command_line(folder: Path) -> pd.DataFrame:
    """100,000 different assemblies through `afterheat deplete`, and a second start of it."""
    program = [str(Path(sys.executable).with_name("afterheat")), "deplete"]
    for name, count in (("one.csv", 1), ("many.csv", 100_000)):
        random_assemblies(count, seed=0).assign(uranium_kg=400).to_csv(folder / name, index=False)
    traced = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    for _ in range(2):
        start = time.perf_counter()
        log = subprocess.check_output([*program, "one.csv"], cwd=folder, env=traced, text=True)
        one_row = time.perf_counter() - start

    two_cores = "--set", "parallel.workers=2"
    cost = command_cost(*program, "many.csv", "--out", "heat.csv", *two_cores, cwd=folder)
    upper = pd.read_csv(folder / "heat.csv")["decay_heat_W_upper"]
    return pd.DataFrame(
        [
            check("functions loaded at a second start", log.count("data loaded"), low=1),
            check("functions compiled at a second start", log.count("data saved"), high=0),
            check("one row, seconds", one_row, high=2),
            check("100,000 assemblies, rows with an interval", (upper > 0).sum(), low=100_000),
            check("100,000 assemblies, seconds", cost.seconds, high=120),
            check("100,000 assemblies, GB in all processes", cost.gigabytes, high=2),
        ]
    )
