"""Which melts to measure next."""

from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError, refuse, source_of
from afterheat.core.study.result import Model
from afterheat.core.tables import Column, ColumnMap, Schema, as_table
from afterheat.viscosity import schemas
from afterheat.viscosity.adaptation import PRIOR_SIZES, Kernel, descriptors
from afterheat.viscosity.ensemble import Ensemble
from afterheat.viscosity.model import default_model
from afterheat.viscosity.myega import KELVIN, jacobian
from afterheat.viscosity.oxides import atom_fractions, component_name

RANGES = Schema(
    "ranges",
    (
        Column("name", "text"),
        Column("low", low=0),
        Column("high", low=0),
        Column("scale", "text", required=False, blank=True, choices=("linear",)),
    ),
    max_rows=200,
)
MOST_ROWS = 200
_CANDIDATES, _REFERENCES = 1024, 512
_TEMPERATURE, _USUAL_C = "temperature_C", 1150.0


def suggest(
    model: Model | str,
    rows: int,
    ranges: pd.DataFrame | Path | str | None,
    seed: int = 0,
    columns: ColumnMap = None,
) -> pd.DataFrame:
    """The melts most worth measuring, best first.

    Each melt is the one that most cuts the variance over the ranges, once the model is adapted to
    it and to those before it (Cohn, 1996). An adapted model counts the glasses that it already has.

    Parameters
    ----------
    model : str or model
        A viscosity model, or its registered name.
    rows : int
        How many melts, up to 200.
    ranges : data frame or file
        `name`, `low` and `high` of each oxide, in wt%. A row named `temperature_C` gives the
        temperatures of interest; by default 1150 °C.
    seed : int
        For the candidates that are drawn.
    columns : dict, optional
        From the table's headers to Afterheat's.

    Returns
    -------
    data frame
        A glasses table in wt%, with the model's present prediction of each melt.
    """
    model = default_model(model)
    if ranges is None:
        raise InputError("Give --ranges FILE, with the name, low and high of each oxide in wt%.")
    if not 1 <= rows <= MOST_ROWS:
        raise InputError(f"Ask for 1 to {MOST_ROWS} melts, then adapt the model to them.")
    oxides, temperatures = _spans(as_table(ranges, RANGES, columns))

    rng = np.random.default_rng(seed)
    unit = rng.random((_CANDIDATES + _REFERENCES, len(oxides) + 1))
    # A linear mixture is best learnt at the edges, so half the candidates crowd there.
    unit[:_CANDIDATES:2] = np.sin(np.pi / 2 * unit[:_CANDIDATES:2]) ** 2
    amounts = _summing_to_100(unit[:, 1:], *oxides.to_numpy().T)
    celsius = np.interp(unit[:, 0], [0, 1], temperatures)
    fractions = atom_fractions(amounts, list(oxides.index), np.ones(len(amounts), dtype=bool))
    covariance, noise = _covariance(model.ensemble, fractions, celsius + KELVIN)

    chosen: list[int] = []
    for _ in range(rows):
        variance = np.diag(covariance)[:_CANDIDATES] + noise
        gain = np.square(covariance[:_CANDIDATES, _CANDIDATES:]).sum(axis=1) / variance
        gain[chosen] = -np.inf
        chosen.append(best := int(gain.argmax()))
        covariance -= np.outer(covariance[best] / variance[best], covariance[best])
    melts = pd.DataFrame(amounts[chosen], columns=oxides.index.to_numpy()).round(3)
    melts = melts.assign(basis="wt", temperature_C=celsius[chosen].round())
    melts.insert(0, "glass_id", [f"suggested-{number}" for number in range(1, rows + 1)])
    curves = model.ensemble.curves(fractions[chosen])
    predicted = model.ensemble.predict(curves, melts[_TEMPERATURE].to_numpy() + KELVIN)
    # Under other names, so that the table is never taken for measurements.
    return melts.join(predicted.filter(regex="^(viscosity|in_domain)").add_prefix("predicted_"))


def _spans(table: pd.DataFrame) -> tuple[pd.DataFrame, FloatArray]:
    """Each oxide's low and high, and the temperature's."""
    is_temperature = table["name"].str.casefold() == _TEMPERATURE.casefold()
    names = table["name"].map(component_name).mask(is_temperature, _TEMPERATURE)
    refuse(table, names.isna(), "name", f"is neither a known oxide nor {_TEMPERATURE}")
    refuse(table, names.duplicated(), "name", "is listed twice")
    refuse(table, table["high"] < table["low"], "high", "is below the range's low end")
    coldest, hottest = schemas.TEMPERATURE_RANGE_C
    beyond = is_temperature & ((table["low"] < coldest) | (table["high"] > hottest))
    refuse(table, beyond, "name", f"must lie between {coldest:g} and {hottest:g}")
    spans = table[["low", "high"]].set_axis(names)
    oxides = spans.drop(_TEMPERATURE, errors="ignore")
    if not oxides["low"].sum() < 100 < oxides["high"].sum():
        raise InputError(
            f"{source_of(table)}: the oxides' ranges sum to {oxides['low'].sum():g} and "
            f"{oxides['high'].sum():g}, so they leave no choice of glasses that sum to 100 wt%."
        )
    return oxides, spans.reindex([_TEMPERATURE], fill_value=_USUAL_C).to_numpy()[0]


def _summing_to_100(unit: FloatArray, low: FloatArray, high: FloatArray) -> FloatArray:
    """Points of the box, each oxide moved in proportion to its room until they sum to 100."""
    amounts = low + (high - low) * unit
    lack = 100 - amounts.sum(axis=1, keepdims=True)
    room = np.where(lack > 0, high - amounts, amounts - low)
    return amounts + lack * room / room.sum(axis=1, keepdims=True)


def _covariance(
    ensemble: Ensemble, fractions: FloatArray, kelvin: FloatArray
) -> tuple[FloatArray, float]:
    """Between the melts' errors, under the process that would adapt the model, and a melt's own."""
    curves = ensemble.curves(fractions)
    if adaptation := ensemble.adaptation:
        before = ensemble.unadapted().curves(fractions).parameters
        x = adaptation.descriptors(fractions, before)
        noise = adaptation.kernel.melt_variance + adaptation.scatter**2
        return adaptation.covariance(x, jacobian(before, kelvin)), noise
    x = descriptors(fractions, curves.parameters, float(np.median(kelvin)))
    kernel, (_, half) = Kernel(x.mean(axis=0), PRIOR_SIZES[:-1]), ensemble.interval(curves, kelvin)
    doubt = half / np.median(half)
    return kernel(x, x) * np.outer(doubt, doubt), 2 * kernel.melt_variance
