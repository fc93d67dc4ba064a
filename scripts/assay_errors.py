"""Derive src/afterheat/bram/assay_errors.csv: the depletion model's record against assays.

    AFTERHEAT_REFERENCE=FOLDER python -m scripts.assay_errors

Each assay of UO2 is predicted as the BRAM study would predict it: by the average rod of a typical
cell, at the reported burnup. Its residuals in log ratios are taken as normal, with the covariance
of the study's own draws plus an independent error of each nuclide and one of the burnup. The sizes
of those are fitted. They include the laboratories' errors, and never correct a prediction.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from afterheat.bram.data import SLOPE
from afterheat.bram.errors import ASSAY_ERRORS, changes_near
from afterheat.bram.ratios import Ratio, contrasts, element_of, nuclides_of
from afterheat.bram.settings import Settings
from afterheat.bram.study import fuel_model
from afterheat.bram.verification import FuelModel
from afterheat.core.arrays import FloatArray
from afterheat.core.reference import reference_file
from afterheat.core.running.runner import new_job
from afterheat.core.settings import load_settings

# Assumed: the nearest of the model's lattices. Neckarwestheim's is 18x18.
LATTICES = {
    "Calvert Cliffs-1": "14x14",
    "Forsmark-3": "10x10",
    "Fukushima-Daini-2": "8x8",
    "Gösgen-1": "15x15",
    "Neckarwestheim-2": "17x17",
    "Takahama-3": "17x17",
    "Vandellos-2": "17x17",
}
# An undated assay is taken to be this many years old. Its nuclides count only if they change by
# less than `STEADY` in that time.
UNDATED_YEARS, STEADY = (0.1, 15.0), 0.03
# Takahama's are dated: at discharge, with Np-239 counted as Pu-239, and samarium later.
DATED, SAMARIUM_YEARS = "Takahama-3", 3.96
MOST_STATED_ERROR_PCT = 10
# Before the assays, a nuclide's error is thought to be within a factor of two of the assumed one.
PRIOR_LOG_SD = np.log(2)
# A coarser table than the default, whose surrogates are still far finer than the assays.
_TABLE = "bram.data.burnups=14", "bram.data.cooling_times=20"


@dataclass(frozen=True)
class Assay:
    """One sample of measured fuel: `grams` of each nuclide, per tonne of uranium."""

    reactor: str
    cell: str
    gadolinia: bool
    burnup_MWd_kgU: float
    grams: pd.Series

    def predicted(self, years: float) -> pd.Series:
        surrogate = cell_model(self.cell)[1].surrogate
        log_grams = surrogate.log_grams(np.array([[self.burnup_MWd_kgU, years]]))[0]
        return pd.Series(log_grams, surrogate.nuclides).reindex(self.grams.index).dropna()

    @property
    def steady(self) -> pd.Series:
        """The nuclides whose amounts do not depend on the date of the measurement."""
        early, late = map(self.predicted, UNDATED_YEARS)
        return self.grams[early.index[(late - early).abs() < STEADY]]

    @property
    def residuals(self) -> pd.Series:
        """Logs of measured over predicted."""
        predicted = self.predicted(UNDATED_YEARS[0])
        if self.reactor != DATED:
            return (np.log(self.steady) - predicted).dropna()
        names = predicted.index
        predicted = predicted.where(names == "Pu239", self.predicted(0.0))
        predicted = predicted.mask(names.str.startswith("Sm"), self.predicted(SAMARIUM_YEARS))
        return np.log(self.grams[names]) - predicted


@cache
def cell_model(cell: str) -> tuple[Settings, FuelModel]:
    settings = load_settings("bram", Settings, overrides=[f"bram.reactor={cell}", *_TABLE])
    return settings, fuel_model(new_job("bram", settings, 0))[0]


def read_assays() -> list[Assay]:
    """Every sample, with replicates averaged, and without what its laboratory calls uncertain."""
    files = (reference_file(f"assays/{name}.csv") for name in ("takahama3", "more_reactors"))
    table = pd.concat(map(pd.read_csv, files))
    table = table[(table["Concentration"] > 0) & ~(table["Uncertainty"] > MOST_STATED_ERROR_PCT)]
    keys = ["SampleRef", "ReactorName", "ReactorType", "Enrichment", "Fuel type", "Burnup"]
    return [
        Assay(
            reactor,
            f"{{reactor_type: {kind}, lattice: {LATTICES[reactor]}, enrichment_wt_pct: {wt_pct}}}",
            fuel != "UO2",
            burnup,
            1000 * rows.groupby("Isotope")["Concentration"].mean(),
        )
        for (_, reactor, kind, wt_pct, fuel, burnup), rows in table.groupby(keys)
    ]


def ratios_of(amounts: pd.Series) -> list[Ratio]:
    """Each nuclide over the most plentiful isotope of its element."""
    most = amounts.groupby(element_of).transform("idxmax")
    return [Ratio(str(name), bottom) for name, bottom in most.items() if name != bottom]


@dataclass(frozen=True)
class Record:
    """An assay's residuals in log ratios, and their covariance under the study's draws."""

    reactor: str
    residuals: FloatArray
    covariance: FloatArray
    effects: pd.DataFrame  # (ratios, errors) of each nuclide's error, and of the burnup's


def records_of(assays: Iterable[Assay]) -> list[Record]:
    """Those of UO2: the cells have no gadolinia."""
    records = []
    for assay in (each for each in assays if not each.gadolinia):
        residuals = assay.residuals
        ratios = ratios_of(assay.grams[residuals.index])
        names, matrix = nuclides_of(ratios), contrasts(ratios)
        changes = cell_model(assay.cell)[1].changes
        joint, library_sd, slopes = changes_near(changes, assay.burnup_MWd_kgU, names)
        covariance = matrix @ (joint.to_numpy() + np.diag(library_sd**2)) @ matrix.T
        effects = pd.DataFrame(np.column_stack([matrix, matrix @ slopes]), columns=[*names, SLOPE])
        records.append(Record(assay.reactor, matrix @ residuals[names], covariance, effects))
    return records


def fitted_errors(records: Sequence[Record], assumed_sd: float) -> pd.DataFrame:
    """Each error's likeliest `relative_sd`, and the number of `reactors` that speak of it.

    A reactor's samples share a history and a laboratory, so together they count as one.
    """
    reactors = pd.Series([record.reactor for record in records])
    weights = 1 / reactors.map(reactors.value_counts())
    spoken = pd.DataFrame([record.effects.any() for record in records]).notna()
    names = spoken.columns.sort_values()
    matrices = [r.effects.reindex(columns=names, fill_value=0.0).to_numpy() for r in records]

    def minus_log_posterior(log_sd: FloatArray) -> tuple[float, FloatArray]:
        score, variances = (log_sd - np.log(assumed_sd)) / PRIOR_LOG_SD, np.exp(2 * log_sd)
        value, gradient = score @ score / 2, score / PRIOR_LOG_SD
        for record, matrix, weight in zip(records, matrices, weights, strict=True):
            precision = np.linalg.inv(record.covariance + (matrix * variances) @ matrix.T)
            pull = precision @ record.residuals
            value += weight * (record.residuals @ pull - np.linalg.slogdet(precision)[1]) / 2
            by_variance = (matrix * (precision @ matrix)).sum(axis=0) - (pull @ matrix) ** 2
            gradient += weight * variances * by_variance
        return value, gradient

    start = np.full(len(names), np.log(assumed_sd))
    best = minimize(minus_log_posterior, start, jac=True, method="L-BFGS-B")
    columns = {
        "relative_sd": np.exp(best.x),
        "reactors": spoken.groupby(reactors).any().sum()[names],
    }
    return pd.DataFrame(columns, names.rename("error_of"))


if __name__ == "__main__":
    errors = fitted_errors(
        records_of(read_assays()), load_settings("bram", Settings).errors.model_sd
    )
    errors.to_csv(ASSAY_ERRORS, float_format="%.3f")
