"""Verdicts on samples from another depletion code: OpenMC with ONIX, on ENDF/B-VIII.0."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import PchipInterpolator

from afterheat.bram.inference.kernels import BURNUP, COOLING
from afterheat.bram.inference.priors import Prior, even_prior, misstated_prior
from afterheat.bram.ratios import PAPER_RATIOS, contrasts, element_of, mass_number, nuclides_of
from afterheat.bram.settings import DECLARED
from afterheat.bram.simulator import log_amounts
from afterheat.bram.verification import Finding, Verdict, weighted_posteriors
from afterheat.core.arrays import FloatArray
from afterheat.core.nuclides import nuclide_name
from afterheat.core.reference import reference_file
from afterheat.depletion.chain import nuclides
from afterheat.depletion.inventory import inventory_of
from benchmarks.bram.bench import SEED, default_bench
from benchmarks.harness import check


def reference_grams() -> pd.DataFrame:
    """Grams per tonne of uranium (burnups, nuclides) at discharge."""
    atoms = pd.read_csv(reference_file("graphite_cell/densities.csv"), index_col="nuclide")
    atoms.index = [nuclide_name(name.replace("*", "m")) for name in atoms.index]
    atoms = atoms[atoms.index.isin(nuclides().names)].T.rename(index=float)
    masses = atoms * nuclides().mass_u[[nuclides().index[name] for name in atoms]]
    return 1e6 * masses / masses.loc[0.0, [n for n in masses if element_of(n) == "U"]].sum()


def other_code(folder: Path) -> pd.DataFrame:
    """The middle of each of the paper's histories, declared truly and at half its burnups.

    The other code's burnups end at 0.7 MWd/kgU, so the cores are even. That is not declared.
    """
    bench, grams, rows = default_bench(), reference_grams(), []
    names = nuclides_of(PAPER_RATIOS)
    for name, prior in bench.priors.items():
        burnups, years = prior.middle[:, BURNUP], prior.middle[:, COOLING]
        fuel = inventory_of(grams.columns, PchipInterpolator(grams.index, grams)(burnups))
        total = np.trace(np.exp(log_amounts(fuel.cooled(years), names)))
        observed = contrasts(PAPER_RATIOS) @ np.log(total[:-1] / [mass_number(n) for n in names])
        true_kg = total[-1] * bench.settings.fuel_mass_t / 1000
        rows.append(check(f"{name}: true plutonium, kg", true_kg))
        rows += _judged(f"{name}, true", prior, observed, true_kg, Verdict.CONSISTENT)
        halved = misstated_prior(prior, 0.5)
        rows += _judged(f"{name}, halved", halved, observed, true_kg, Verdict.INCONSISTENT)
        papers = bench.test(even_prior(prior), "paper").p_values(observed[None])[0]
        rows.append(check(f"{name}, true: p-value under the paper's likelihood", papers))
    return pd.DataFrame(rows)


def _judged(
    name: str, prior: Prior, observed: FloatArray, true_kg: float, expected: Verdict
) -> list[dict[str, Any]]:
    bench = default_bench()
    finding = Finding(bench.test(prior), observed, bench.settings, SEED)
    parts = weighted_posteriors({DECLARED: finding}).values()
    _, lower, upper = finding.total(bench.account, parts).values()
    return [
        check(f"{name}: the verdict is {expected}", finding.verdict is expected, low=1),
        check(f"{name}: p-value", finding.p_value),
        check(f"{name}: plutonium's lower bound, kg", lower, high=true_kg),
        check(f"{name}: plutonium's upper bound, kg", upper, low=true_kg),
    ]
