"""Build `depletion/tables.npz` from direct calculations: python -m scripts.depletion_tables.

Run it after a change to the nuclear library, the spectrum or the designs. Name `cross_sections` or
`anchors` to rebuild that section alone. `depletion/tabulated.py` and `depletion/anchors.py` say
what the two hold.
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import qmc

from afterheat.core.arrays import FloatArray
from afterheat.core.parallel import parallel_map
from afterheat.depletion import anchors, tabulated
from afterheat.depletion.assemblies import Assembly, read_assemblies
from afterheat.depletion.cells import light_water_cell
from afterheat.depletion.chain import evaluation_named, nuclides
from afterheat.depletion.designs import DESIGNS, TYPICAL
from afterheat.depletion.draws import draw_nuclear_data
from afterheat.depletion.histories import Cycle, History, Step, steps_of, through_burnups
from afterheat.depletion.inventory import Inventory, watts_per_mole
from afterheat.depletion.irradiation import follow, fresh_fuel
from afterheat.depletion.library import path_of
from afterheat.depletion.limits import RANGES
from afterheat.depletion.sampling import sample
from afterheat.depletion.spectrum import Lattice
from afterheat.depletion.uncertainty import NUCLEAR_COMPONENTS

_RUNS_PER_LATTICE = 330
_RUNS_WITH_SLOPES, _NUDGE_MOLES = 20, 0.1
_COMPONENTS = 20
# The components follow these nuclides' cross sections ten times as closely as the others'.
_MAIN = (*tabulated.WATCHED, "U236", "U238", "Np237", "Pu238", "Pu242", "Am243", "Cs133")
_DRAWS = 256

# All of these are assumed. An axial zone is its share of the length and its relative burnup.
_AXIAL_ZONES = np.array([(0.1, 0.6), (0.15, 0.92), (0.75, 1.0693)])
_BLANKET_SHARE, _BLANKET_BURNUP, _NATURAL_WT_PCT = 0.08, 0.3, 0.711
# Gadolinia hardens the spectrum as would this much boron, until it has burnt away.
_GADOLINIA_PPM, _GADOLINIA_BURNUP = 1800.0, 15.0
# Plutonium of a higher burnup that waited longer for its reactor.
_DEGRADED = {"Pu238": 3.2, "Pu239": 52.0, "Pu240": 25.5, "Pu241": 9.0, "Pu242": 8.1, "Am241": 2.2}
# The model's plutonium is within 2% of OpenMC's, and within 3% of SCALE's for MOX.
_ACTINIDE_CAPTURE_ERROR = 0.02


def _at_burnup_nodes(task: tuple[str, str, FloatArray, bool]) -> tuple[FloatArray, ...]:
    """A lattice under one set of conditions: log cross sections [burnup, reaction], moles
    [burnup, watched] and, if asked for, slopes [burnup, watched, reaction].
    """
    kind, lattice, conditions, with_slopes = task
    root, moderation, log_power, root_kelvin, density, pellet, rod, pitch = conditions
    design = DESIGNS[kind][lattice]
    cell = light_water_cell(
        kind,
        lattice,
        np.clip(root**2, *RANGES["enrichment_wt_pct"]),
        fuel_temperature_K=root_kelvin**2,
        void_fraction=moderation * tabulated.MOST_VOID * (kind == "BWR"),
        pellet_diameter_mm=pellet * rod * design.pellet_diameter,
        rod_diameter_mm=rod * design.rod_diameter,
        pitch_mm=pitch * design.pitch,
        fuel_density_g_cm3=density,
    )
    boron = moderation * tabulated.MOST_BORON_PPM * (kind == "PWR")
    history = through_burnups(tabulated.BURNUPS[1:], np.exp(log_power), boron)
    steps = [Step(0.0, cycle.days, cycle.burnup_MWd_kgU, boron, True) for cycle in history]
    solver = Lattice(cell)
    run = follow(solver, steps, "ENDF/B", evaluation_named("ENDF/B").constants)
    fuels = np.vstack([fresh_fuel(cell), run.cycle_ends.amounts])
    watched = [nuclides().index[name] for name in tabulated.WATCHED]
    slopes = []
    for moles in fuels if with_slopes else ():
        nudged = [moles, *(moles + _NUDGE_MOLES * np.eye(len(moles))[watched])]
        logs = np.log([solver.spectrum(each, boron).cross_sections for each in nudged])
        slopes.append((logs[1:] - logs[0]) / _NUDGE_MOLES)
    return np.log(run.momentary_cross_sections), fuels[:, watched], np.array(slopes)


def cross_sections() -> dict[str, np.ndarray]:
    """The principal components, and each lattice's coefficients [term, burnup and value]."""
    low, high = tabulated.RANGES.T
    # Points that crowd towards the ends of each range keep a polynomial from swinging there.
    scaled = -np.cos(np.pi * qmc.Halton(len(low), seed=0).random(_RUNS_PER_LATTICE))
    # Nearly all rows leave the rods as designed, so a third of the runs do.
    scaled[::3, -3:] = (2 * (1 - low) / (high - low) - 1)[-3:]
    lattices = [(kind, name) for kind, names in DESIGNS.items() for name in names]
    points = [
        (low + (high - low) * (x + 1) / 2, n < _RUNS_WITH_SLOPES) for n, x in enumerate(scaled)
    ]
    tasks = [(*lattice, *point) for lattice in lattices for point in points]
    runs = parallel_map(_at_burnup_nodes, tasks, "Depleting the lattices")
    mean = np.mean([logs for logs, _, _ in runs], axis=(0, 1))
    chain = nuclides()
    main = np.isin(np.take(chain.names, chain.target), _MAIN) & (chain.kind != "n2n")
    weights = np.where(main, 10.0, 1.0)[:, None]
    moments = sum((logs - mean).T @ (logs - mean) for logs, _, _ in runs) * weights * weights.T
    vectors = np.linalg.eigh(moments).eigenvectors[:, ::-1][:, :_COMPONENTS]
    components = vectors * weights

    arrays, terms = (
        {"mean": mean, "components": (vectors / weights).T},
        tabulated.polynomial_terms(scaled),
    )
    for at, (_, name) in enumerate(lattices):
        own = runs[at * len(points) : (at + 1) * len(points)]
        values = [np.hstack([(logs - mean) @ components, moles]).ravel() for logs, moles, _ in own]
        slopes = [(each @ components).ravel() for _, _, each in own[:_RUNS_WITH_SLOPES]]
        arrays[name] = np.linalg.lstsq(terms, values)[0]
        few = terms[:_RUNS_WITH_SLOPES, tabulated.slope_terms()]
        arrays[f"{name} slopes"] = np.linalg.lstsq(few, slopes)[0]
    return {name: values.astype(np.float32) for name, values in arrays.items()}


def _anchor(kind: str, mox: bool, node: int, burnup: float) -> Assembly:
    row = {"reactor_type": kind, "enrichment_wt_pct": 3.0, "burnup_MWd_kgU": burnup}
    (typical,) = read_assemblies(pd.DataFrame([row | {"cooling_years": 1.0}]))
    return typical.changed(
        enrichment_wt_pct=anchors.MOX_URANIUM_WT_PCT if mox else anchors.ENRICHMENTS[node],
        plutonium_wt_pct=anchors.PLUTONIUM_CONTENTS[node] * mox,
        cobalt_g_tU=1.0,
    )


def _run(
    assembly: Assembly,
    steps: list[Step] | None = None,
    evaluation: str = "ENDF/B",
    factors: FloatArray | None = None,
) -> Inventory:
    lattice, constants = Lattice(assembly.cell, factors), evaluation_named(evaluation).constants
    return follow(lattice, steps or steps_of(assembly.history), evaluation, constants).discharge


def _at_relative_burnup(assembly: Assembly, factor: float) -> Inventory:
    """The same days at another power."""
    steps = steps_of(assembly.history)
    return _run(assembly, [s._replace(burnup_MWd_kgU=s.burnup_MWd_kgU * factor) for s in steps])


def axial_moles(assembly: Assembly, spread: float, mean: float = 1.0) -> FloatArray:
    """The mean over the axial zones, each depleted on its own."""
    shares, burnups = _AXIAL_ZONES.T
    deviations = (burnups - shares @ burnups) / np.sqrt(np.cov(burnups, aweights=shares, ddof=0))
    zones = [_at_relative_burnup(assembly, mean * (1 + spread * each)) for each in deviations]
    return shares @ np.array([zone.amounts for zone in zones])


def _unevenness(assembly: Assembly, uniform: FloatArray) -> FloatArray:
    """Each nuclide's relative change [profile, gadolinia or blankets; nuclide]."""
    fuel, steps = assembly.fuel, steps_of(assembly.history)
    profiled = axial_moles(assembly, fuel.burnup_spread)
    gains = np.array([step.burnup_MWd_kgU for step in steps])
    left = np.clip(1 - (np.cumsum(gains) - gains / 2) / _GADOLINIA_BURNUP, 0, None)
    extra = zip(steps, _GADOLINIA_PPM * left, strict=True)
    poisoned = _run(assembly, [s._replace(boron_ppm=s.boron_ppm + ppm) for s, ppm in extra]).amounts
    blanketed = profiled
    if not fuel.plutonium_wt_pct and fuel.enrichment_wt_pct > _NATURAL_WT_PCT:
        # The blankets take the place of the profile's ends; mean enrichment and burnup are kept.
        rest = 1 - _BLANKET_SHARE
        enrichment = (fuel.enrichment_wt_pct - _BLANKET_SHARE * _NATURAL_WT_PCT) / rest
        natural = assembly.changed(enrichment_wt_pct=_NATURAL_WT_PCT)
        ends = _at_relative_burnup(natural, _BLANKET_BURNUP)
        middle = assembly.changed(enrichment_wt_pct=enrichment)
        burnup = (1 - _BLANKET_SHARE * _BLANKET_BURNUP) / rest
        blanketed = _BLANKET_SHARE * ends.amounts
        blanketed = blanketed + rest * axial_moles(middle, 0.6 * fuel.burnup_spread, burnup)
    changes = np.array([profiled - uniform, poisoned - uniform, blanketed - profiled])
    return np.divide(changes, uniform, out=np.zeros_like(changes), where=uniform > 1e-15)


def _last_at(history: History, burnup: float, factor: float) -> list[Step]:
    """The last `burnup` at `factor` times the power, and the rest at what keeps the total time."""
    *earlier, last = history
    head = replace(last, burnup_MWd_kgU=last.burnup_MWd_kgU - burnup)
    tail = Cycle(burnup, last.specific_power_W_gU * factor, last.boron_ppm)
    earlier += [head] if head.burnup_MWd_kgU > 1e-9 else []
    slower = (sum(cycle.days for cycle in history) - tail.days) / sum(c.days for c in earlier)
    earlier = [replace(c, specific_power_W_gU=c.specific_power_W_gU / slower) for c in earlier]
    return steps_of((*earlier, tail))


def _effects(task: tuple[str, bool, int, float]) -> tuple[FloatArray, dict[str, FloatArray]]:
    """One anchor's unevenness, and the change in log heat [time] that each move makes."""
    assembly = _anchor(*task)
    fuel, history, nominal = assembly.fuel, assembly.history, _run(assembly)
    heat = nominal.cooled(anchors.YEARS).decay_heat_W_tU

    def change(moved: Inventory) -> FloatArray:
        return np.log(moved.cooled(anchors.YEARS).decay_heat_W_tU / heat)

    def of(**inputs: float | str) -> FloatArray:
        return change(_run(assembly.changed(**inputs)))

    def at_power(factor: float) -> FloatArray:
        power = fuel.specific_power_W_gU * factor
        return of(specific_power_W_gU=power, outage_days=fuel.outage_days / factor)

    def ending(burnup: float, factor: float) -> FloatArray:
        return change(_run(assembly, _last_at(history, burnup, factor)))

    def as_lattice(name: str) -> FloatArray:
        design = DESIGNS[fuel.reactor_type][name]
        rods = {"pellet_diameter_mm": design.pellet_diameter, "pitch_mm": design.pitch}
        return of(lattice=name, rod_diameter_mm=design.rod_diameter, **rods)

    unevenness = _unevenness(assembly, nominal.amounts)
    uneven = [change(replace(nominal, amounts=nominal.amounts * (1 + c))) for c in unevenness]
    others = np.array([as_lattice(n) for n in DESIGNS[fuel.reactor_type] if n != fuel.lattice])
    chain, last = nuclides(), history[-1].burnup_MWd_kgU
    captures = (chain.kind == "capture") & (chain.mass_u[chain.target] > 200)
    waited = (*history[:-2], replace(history[-2], outage_days=history[-2].outage_days + 150))
    mox, boiling = fuel.plutonium_wt_pct > 0, fuel.reactor_type == "BWR"
    degraded = {f"{name}_wt_pct": share for name, share in _DEGRADED.items()}
    month = min(0.03 * fuel.specific_power_W_gU, last / 2)
    return unevenness.ravel(), {
        # Two evaluations that err independently differ by √2 times the error of each.
        "evaluation": change(_run(assembly, evaluation="JEFF")) / np.sqrt(2),
        "spectrum": change(_run(assembly, factors=1 + _ACTINIDE_CAPTURE_ERROR * captures)),
        "burnup": change(_at_relative_burnup(assembly, np.exp(0.02))) / 0.02,
        "enrichment": (
            of(plutonium_wt_pct=fuel.plutonium_wt_pct * 0.99)
            if mox
            else of(enrichment_wt_pct=fuel.enrichment_wt_pct + 0.025)
        ),
        "power": (at_power(np.exp(0.2)) - at_power(np.exp(-0.2))) / 0.4,
        "last_cycle": (ending(last, np.exp(0.2)) - ending(last, np.exp(-0.2))) / 0.4,
        "outages": change(_run(assembly, steps_of((*waited, history[-1])))),
        "last_weeks": ending(month, 1.1),
        "fuel_temperature": of(fuel_temperature_K=fuel.fuel_temperature_K + 100),
        "moderation": (
            of(void_fraction=fuel.void_fraction + 0.08)
            if boiling
            else of(boron_ppm=fuel.boron_ppm + 200)
        ),
        "lattice": np.sqrt((others**2).mean(0)),
        **dict(zip(("axial_profile", "gadolinia", "blanket"), uneven, strict=True)),
        "plutonium_vector": of(**degraded) if mox else np.zeros(len(anchors.YEARS)),
    }


def _nuclear_draws(task: tuple[str, bool, int]) -> FloatArray:
    """Changes in log heat [burnup, time, draw]."""
    assembly = _anchor(*task, 1.0)
    operation = assembly.fuel.specific_power_W_gU, assembly.fuel.boron_ppm
    history = through_burnups(anchors.BURNUPS, *operation)
    drawn = sample(assembly.cell, history, draw_nuclear_data(_DRAWS, 0)).cycle_ends
    fuel = drawn.cooled(anchors.YEARS)
    heat = np.vecdot(fuel.amounts, watts_per_mole("ENDF/B", fuel.decay_per_s, fuel.decay_eV))
    return np.moveaxis(np.log(heat) - np.log(heat).mean(0), 0, -1)


def anchor_tables() -> dict[str, np.ndarray]:
    """The unevenness and the terms' loadings, each on the anchors' axes."""
    fuels = list(product(TYPICAL, (False, True), range(len(anchors.ENRICHMENTS))))
    axes = len(TYPICAL), 2, len(anchors.ENRICHMENTS), len(anchors.BURNUPS)
    tasks = [(*fuel, burnup) for fuel in fuels for burnup in anchors.BURNUPS.tolist()]
    unevenness, moves = zip(*parallel_map(_effects, tasks, "Moving the anchors"), strict=True)
    moved = np.array([list(each.values()) for each in moves]).transpose(0, 2, 1)

    # The draws' principal components, each row stretched to give back the variance left out.
    draws = np.reshape(parallel_map(_nuclear_draws, fuels, "Drawing nuclear data"), (-1, _DRAWS))
    nuclear = draws @ np.linalg.svd(draws, full_matrices=False).Vh[:NUCLEAR_COMPONENTS].T
    nuclear *= (draws.std(1, ddof=1) / np.linalg.norm(nuclear, axis=1))[:, None]
    names = [*(f"nuclear_{n + 1}" for n in range(NUCLEAR_COMPONENTS)), *moves[0]]
    loadings = np.hstack([nuclear, moved.reshape(len(nuclear), -1)])
    return {
        "unevenness": np.reshape(unevenness, (*axes, -1)).astype(np.float16),
        "loadings": loadings.reshape(*axes, len(anchors.YEARS), -1).astype(np.float16),
        "terms": np.array(names),
    }


def main(wanted: list[str]) -> None:
    builders = {"cross_sections": cross_sections, "anchors": anchor_tables}
    path = path_of("tables")
    for section in wanted or builders:
        built = {f"{section}/{name}": values for name, values in builders[section]().items()}
        arrays = dict(np.load(path)) if path.exists() else {}
        kept = {name: a for name, a in arrays.items() if not name.startswith(f"{section}/")}
        np.savez_compressed(path, allow_pickle=False, **kept, **built)


if __name__ == "__main__":
    main(sys.argv[1:])
