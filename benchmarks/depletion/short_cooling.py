"""The heat of fission products from one hour on, beside the ANS standard and measurements."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from afterheat.core.arrays import FloatArray
from afterheat.core.reference import reference_file
from afterheat.core.study.plots import new_figure
from afterheat.depletion import short_lived
from afterheat.depletion.bateman import decay_matrix
from afterheat.depletion.chain import (
    JOULES_PER_MOLE_EV,
    SECONDS_PER_DAY,
    SECONDS_PER_YEAR,
    evaluation_named,
    nuclides,
)
from afterheat.depletion.cram import evolve, evolve_each, pattern
from afterheat.depletion.inventory import watts_per_mole
from benchmarks.harness import check

_HOUR_S = 3600.0


def fission_heat(
    parent: str, irradiation_s: float, cooling_s: ArrayLike, evaluation: str = "ENDF/B"
) -> FloatArray:
    """MeV/s after one fission a second, with no capture."""
    chain, data, seconds = nuclides(), evaluation_named(evaluation), np.asarray(cooling_s, float)
    decay_per_s, decay_eV, yields = data.constants
    # A last entry of the state stays at one, and feeds the products.
    matrix = np.pad((data.branching - np.eye(len(decay_per_s))).T * decay_per_s, (0, 1))
    matrix[:-1, -1] = yields[chain.yield_parents.index(parent)]
    rows, columns = np.nonzero(matrix)
    fed = pattern(len(matrix), rows, columns, np.zeros_like(rows), matrix[rows, columns])
    moles = evolve(fed, np.ones(1), float(irradiation_s), np.eye(len(matrix))[-1])[:-1]
    cooled = evolve_each(decay_matrix(evaluation), decay_per_s[None], seconds, moles[None])[0]
    rates = np.eye(len(chain.target))[chain.reactions.index(f"fission {parent}")]
    watts = cooled @ watts_per_mole(evaluation, decay_per_s, decay_eV) + short_lived.watts(
        evaluation, rates, seconds / SECONDS_PER_YEAR, irradiation_s / SECONDS_PER_DAY
    )
    return watts / JOULES_PER_MOLE_EV / 1e6


def decay_heat_standard(folder: Path) -> pd.DataFrame:
    """A year of steady fission, beside ANS-5.1-2005."""
    table = pd.read_csv(reference_file("short_time/standard_coefficients.csv"))
    seconds, rows = np.geomspace(_HOUR_S, 1e9, 100), []
    figure, axes = new_figure()
    for parent, terms in table[table["standard"] == "ANS-5.1-2005"].groupby("parent"):
        alpha, rate = terms[["alpha_MeV_per_s_fission", "lambda_per_s"]].to_numpy().T
        at_shutdown = alpha / rate * -np.expm1(-rate * SECONDS_PER_YEAR)
        standard = np.exp(-np.outer(seconds, rate)) @ at_shutdown
        for evaluation in ("ENDF/B", "JEFF"):
            ours = fission_heat(str(parent), SECONDS_PER_YEAR, seconds, evaluation)
            error = 100 * (ours / standard - 1)
            limits = (-5, 5) if evaluation == "ENDF/B" and parent in ("U235", "Pu239") else ()
            name = f"{parent}, {evaluation}: largest difference, %"
            rows.append(check(name, max(error, key=abs), *limits))
            if evaluation == "ENDF/B":
                axes.semilogx(seconds, error, label=parent)
    axes.set(xlabel="Cooling time, s", ylabel="Afterheat less ANS-5.1-2005, %")
    axes.legend(title="A year's fission of", loc="upper left", ncols=2)
    figure.savefig(folder / "decay_heat_standard.png")
    return pd.DataFrame(rows)


def fission_calorimetry(folder: Path) -> pd.DataFrame:
    """Measured heat of irradiated samples (IAEA CoNDERC), beside SCALE 6.1.3's ORIGEN."""
    table = pd.read_csv(reference_file("short_time/conderc_excerpt.csv"))
    table = table[table["cooling_time_s"] >= _HOUR_S]
    per_fission = table["irradiation_s"].where(table["normalization"] == "integrated", 1)
    calculated = {"ORIGEN": table["origen_calculated"]}
    for evaluation in ("ENDF/B", "JEFF"):
        runs = table[["parent", "irradiation_s", "cooling_time_s"]].to_numpy()
        heat = [fission_heat(parent, on, [off], evaluation)[0] for parent, on, off in runs]
        calculated[evaluation] = np.array(heat) / per_fission
    errors = 100 * (pd.DataFrame(calculated).div(table["measured"], axis=0) - 1)
    table[["dataset", "cooling_time_s", "sigma_percent"]].join(errors).to_csv(
        folder / "errors_pct.csv", index=False
    )
    ratio = calculated["ENDF/B"] / calculated["ORIGEN"]
    median, name = errors.abs().median(), f"median error on {len(table)} rows, %"
    return pd.DataFrame(
        [
            check(f"ENDF/B: {name}", median["ENDF/B"], high=median["ORIGEN"], admitted=4.6),
            check(f"JEFF: {name}", median["JEFF"]),
            check(f"ORIGEN: {name}", median["ORIGEN"]),
            check(
                "ENDF/B: largest difference from ORIGEN, %", 100 * np.abs(ratio - 1).max(), high=2
            ),
        ]
    )
