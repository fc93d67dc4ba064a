"""Verdicts on measured fuel: assays from seven light-water reactors, through SFCOMPO.

An assay stands for a sample of waste, and its reported burnup for the declaration. Its reactor's
errors are learned from the other reactors. The assays have no dates, so the declaration allows any
of the last 15 years, and only ratios that hardly change in that time are used.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.bram.consistency import ConsistencyTest
from afterheat.bram.inference.priors import declared_prior
from afterheat.bram.ratios import contrasts, element_of, mass_number, nuclides_of
from afterheat.bram.settings import DAYS_PER_YEAR, Batch
from afterheat.bram.verification import FuelModel
from benchmarks.bram.bench import SEED, rate
from scripts.assay_errors import (
    UNDATED_YEARS,
    Assay,
    cell_model,
    fitted_errors,
    ratios_of,
    read_assays,
    records_of,
)

# Fewer simulations than the default, for there are hundreds of declarations.
LIGHT_TEST = {"honest_simulations": 500, "prior_points": 64}
ELEMENTS: dict[str, Callable[[str], bool]] = {
    "all elements": lambda name: True,
    "fission products": lambda name: mass_number(name) < 200,
    "neodymium": lambda name: element_of(name) == "Nd",
}


@cache
def _without(reactor: str, cell: str) -> FuelModel:
    settings, fuel = cell_model(cell)
    others = [record for record in _records() if record.reactor != reactor]
    return replace(fuel, assay_sd=fitted_errors(others, settings.errors.model_sd)["relative_sd"])


_records = cache(lambda: records_of(read_assays()))


def _tanks(assays: Sequence[Assay]) -> Iterator[list[Assay]]:
    """Of each reactor's samples of one enrichment, the lowest burnup with the highest, and so on
    inwards; then all of them together."""
    ordered = sorted(assays, key=lambda assay: (assay.reactor, assay.cell, assay.burnup_MWd_kgU))
    for _, group in groupby(ordered, lambda assay: (assay.reactor, assay.cell)):
        alike = list(group)
        yield from ([alike[n], alike[-1 - n]] for n in range(len(alike) // 2))
        if len(alike) > 2:
            yield alike


def _rejected(tank: Sequence[Assay], factor: float, elements: str, spread: float | None) -> float:
    """1 or 0, with each assay a batch of equal mass; NaN if the tank has no such ratios."""
    settings, fuel = cell_model(tank[0].cell)[0], _without(tank[0].reactor, tank[0].cell)
    grams = pd.concat([assay.steady for assay in tank], axis=1).dropna().mean(axis=1)
    if not (ratios := ratios_of(grams[grams.index.map(ELEMENTS[elements])])):
        return np.nan
    observed = contrasts(ratios) @ np.log([grams[n] / mass_number(n) for n in nuclides_of(ratios)])
    end, start = (settings.sampled_on - timedelta(DAYS_PER_YEAR * y) for y in UNDATED_YEARS)
    batches = [
        Batch.model_validate(
            {"start": start, "end": end, "burnup_spread": spread}
            | {"burnup_MWd_kgU": factor * assay.burnup_MWd_kgU}
        )
        for assay in tank
    ]
    prior = declared_prior(batches, settings.sampled_on, settings.burnup_spread, reprocessing=False)
    measurement_sd = np.full(len(ratios), settings.errors.measurement_sd)
    likelihood = fuel.likelihood(ratios, measurement_sd, prior, settings.errors)
    light = settings.consistency.model_copy(update=LIGHT_TEST)
    test = ConsistencyTest(prior, likelihood, fuel.surrogate.domain, light, SEED)
    return float(test.p_values(observed[None])[0] <= light.false_alarm_rate)


def _verdicts(
    tanks: Sequence[Sequence[Assay]], elements: str = "all elements", spread: float | None = None
) -> pd.DataFrame:
    rows = [
        {
            "reactor": tank[0].reactor,
            "true declarations pass": 1 - _rejected(tank, 1.0, elements, spread),
            "halved ones fail": _rejected(tank, 0.5, elements, spread),
        }
        for tank in tanks
    ]
    return pd.DataFrame(rows).dropna().set_index("reactor").astype(bool)


def measured_fuel(folder: Path) -> pd.DataFrame:
    """UO2, singly and mixed, with all its ratios and no declared spread."""
    fuel = [assay for assay in read_assays() if not assay.gadolinia]
    singly, mixed = _verdicts([[assay] for assay in fuel]), _verdicts(list(_tanks(fuel)))
    rows = [
        rate(f"{name}: {outcome}", found[outcome].to_numpy(), low=target)
        for name, found in {"singly": singly, "mixed": mixed}.items()
        for outcome, target in zip(found, (0.9, 0.8), strict=True)
    ]
    for reactor, found in singly.groupby("reactor"):
        rows += [rate(f"{reactor}: {outcome}", found[outcome].to_numpy()) for outcome in found]
    return pd.DataFrame(rows)


def measured_fuel_variants(folder: Path) -> pd.DataFrame:
    """Single assays with fewer ratios, with their spread declared, and of gadolinia rods."""
    assays = read_assays()
    fuel, rods = ([[a] for a in assays if a.gadolinia == kind] for kind in (False, True))
    variants = {f"{name}, spread 0": _verdicts(fuel, name, 0.0) for name in ELEMENTS}
    variants |= {f"{name}, spread unknown": _verdicts(fuel, name) for name in list(ELEMENTS)[1:]}
    variants["gadolinia rods, spread unknown"] = _verdicts(rods)
    return pd.DataFrame(
        rate(f"{name}: {outcome}", found[outcome].to_numpy())
        for name, found in variants.items()
        for outcome in found
    )
