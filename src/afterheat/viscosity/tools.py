"""The glass scientist's questions. Each takes a model and a glasses table or its file."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray, IntArray
from afterheat.core.errors import InputError
from afterheat.core.models import predict_table
from afterheat.core.study.result import Model
from afterheat.core.tables import ColumnMap, as_table, joined
from afterheat.viscosity import schemas
from afterheat.viscosity.calibration import OWN
from afterheat.viscosity.ensemble import Ensemble
from afterheat.viscosity.model import default_model, opened
from afterheat.viscosity.myega import KELVIN, bounded, fit_vft, jacobian, kelvin_at, log_viscosity
from afterheat.viscosity.networks import features
from afterheat.viscosity.oxides import atom_fractions, known_component
from afterheat.viscosity.schemas import LOG_VISCOSITY

Glasses: TypeAlias = pd.DataFrame | Path | str

MAX_ROWS = schemas.GLASSES.max_rows


def curves(
    model: Model | str,
    glasses: Glasses,
    temperatures_C: Sequence[float] | FloatArray,
    columns: ColumnMap = None,
) -> pd.DataFrame:
    """The model's prediction for every glass at every temperature.

    Parameters
    ----------
    model : str or model
        A viscosity model, or its registered name.
    glasses : data frame or file
        A glasses table, which needs no temperature.
    temperatures_C : list of float
        In °C.
    columns : dict, optional
        From your headers to Afterheat's.

    Returns
    -------
    data frame
        Each glass's row and index once for each temperature, with what `afterheat.predict` adds.
    """
    table = as_table(glasses, schemas.COMPOSITIONS, columns)
    # Checked now, while a fault can still be given its row in the user's file.
    schemas.percentages(table)
    schemas.anchor_points(table)
    for temperature in temperatures_C:
        _require_within("A temperature in °C", temperature, *schemas.TEMPERATURE_RANGE_C)
    rows, _ = _repeat(table, len(temperatures_C))
    added = pd.DataFrame({"temperature_C": np.tile(temperatures_C, len(table)).astype(float)})
    return on_index_of(glasses, predict_table(opened(model), joined(rows, added)), len(table))


def temperature_at(
    model: Model | str,
    glasses: Glasses,
    viscosities_Pa_s: Sequence[float],
    columns: ColumnMap = None,
) -> pd.DataFrame:
    """The temperature at which each glass has each viscosity, with its 95% interval.

    The interval is the viscosity's, read along the curve.

    Parameters
    ----------
    model : str or model
        A viscosity model, or its registered name.
    glasses : data frame or file
        A glasses table, which needs no temperature.
    viscosities_Pa_s : list of float
        In Pa·s.
    columns : dict, optional
        From your headers to Afterheat's.

    Returns
    -------
    data frame
        Each glass's row and index once for each viscosity, with `temperature_C` and its `_lower`
        and `_upper`. A temperature is empty where the curve never falls that low.
    """
    model, table = default_model(model), as_table(glasses, schemas.COMPOSITIONS, columns)
    for viscosity in viscosities_Pa_s:
        _require_within("A viscosity in Pa·s", viscosity, *schemas.VISCOSITY_RANGE_PA_S)
    rows, glass = _repeat(table, len(viscosities_Pa_s))
    wanted, found = np.tile(viscosities_Pa_s, len(table)), model.curves(table).take(glass)
    kelvin = kelvin_at(found.parameters, np.log10(wanted))
    there = model.ensemble.predict(found, kelvin)
    lower, upper = (there[f"{LOG_VISCOSITY}_{end}"].to_numpy() for end in ("lower", "upper"))
    added = {
        "at_viscosity_Pa_s": wanted,
        "temperature_C": kelvin - KELVIN,
        "temperature_C_lower": kelvin_at(found.parameters, upper) - KELVIN,
        "temperature_C_upper": kelvin_at(found.parameters, lower) - KELVIN,
        "in_domain": there["in_domain"],
        "trained_on": model.trained_on,
    }
    return on_index_of(glasses, joined(rows, pd.DataFrame(added)), len(table))


def vft_coefficients(
    model: Model | str,
    glasses: Glasses,
    between_C: tuple[float, float] | None = None,
    columns: ColumnMap = None,
) -> pd.DataFrame:
    """log10(η / Pa·s) = A + B / (T − T0), with T in °C, fitted to each glass's curve.

    Parameters
    ----------
    model : str or model
        A viscosity model, or its registered name.
    glasses : data frame or file
        A glasses table, which needs no temperature.
    between_C : pair of float, optional
        The range to fit, in °C. By default it runs from 10¹² Pa·s to half the low end of the
        model's pouring window, and at least to 1 Pa·s.
    columns : dict, optional
        From your headers to Afterheat's.

    Returns
    -------
    data frame
        On the table's index: `vft_A_log10_Pa_s`, `vft_B_K`, `vft_T0_C`, the range, and the largest
        misfit as `vft_misfit_log10`.
    """
    model, table = default_model(model), as_table(glasses, schemas.COMPOSITIONS, columns)
    found = model.curves(table)
    if between_C is None:
        thinnest = min(np.log10(model.options["window_low_Pa_s"] / 2), 0.0)
        cold, hot = (kelvin_at(found.parameters, level) for level in (12.0, thinnest))
    else:
        _require_within("The range's start in °C", between_C[0], *schemas.TEMPERATURE_RANGE_C)
        _require_within("Its end", between_C[1], between_C[0] + 10, schemas.TEMPERATURE_RANGE_C[1])
        cold, hot = (np.full(len(table), end + KELVIN) for end in between_C)
    kelvin = 1 / np.linspace(1 / cold, 1 / hot, 15, axis=1)
    a, b, t0, misfit = fit_vft(kelvin, log_viscosity(found.parameters[:, None], kelvin))
    at_ends = [model.ensemble.predict(found, end)["in_domain"] for end in (cold, hot)]
    added = {
        "vft_A_log10_Pa_s": a,
        "vft_B_K": b,
        "vft_T0_C": t0 - KELVIN,
        "vft_from_C": cold - KELVIN,
        "vft_to_C": hot - KELVIN,
        "vft_misfit_log10": misfit,
        "in_domain": at_ends[0] & at_ends[1],
        "trained_on": model.trained_on,
    }
    return on_index_of(glasses, joined(table, pd.DataFrame(added)))


def oxide_effects(
    model: Model | str,
    glasses: Glasses,
    oxides: Sequence[str] = (),
    step_pct: float = 1.0,
    columns: ColumnMap = None,
) -> pd.DataFrame:
    """The change in log10 Pa·s when one oxide rises, and the others keep their ratios.

    Parameters
    ----------
    model : str or model
        A viscosity model, or its registered name.
    glasses : data frame or file
        A glasses table. Its anchors play no part.
    oxides : list of str
        By default the table's.
    step_pct : float
        In percentage points of the row's basis.
    columns : dict, optional
        From your headers to Afterheat's.

    Returns
    -------
    data frame
        Each glass's row and index once for each oxide, with `effect_log10`. `effect_sd_log10` is
        the networks' disagreement or, near a user's glasses, the adaptation's standard deviation.
        It is not a calibrated interval.
    """
    model, table = default_model(model), as_table(glasses, schemas.GLASSES, columns)
    _require_within("The step in percent", abs(step_pct), 0.01, 50)
    amounts = schemas.percentages(table)
    names = [known_component(oxide) for oxide in oxides] or list(amounts)
    amounts = amounts.reindex(columns=list(dict.fromkeys([*amounts, *names])), fill_value=0.0)
    rows, glass = _repeat(table, len(names))
    column = np.tile(amounts.columns.get_indexer(names), len(table))
    before = 100 * (amounts.to_numpy() / amounts.to_numpy().sum(axis=1, keepdims=True))[glass]
    changed = np.arange(len(rows)), column
    old = before[changed]
    possible = (old + step_pct >= 0) & (old + step_pct <= 100) & (old < 100)
    step = np.where(possible, step_pct, 0.0)
    after = before * (1 - step / np.where(possible, 100 - old, 1))[:, None]
    after[changed] = old + step

    ensemble, kelvin, weighed = model.ensemble, schemas.kelvin(rows), schemas.by_weight(rows)
    pair = np.array([atom_fractions(each, list(amounts), weighed) for each in (before, after)])
    first, second = (ensemble.predict(ensemble.curves(each), kelvin) for each in pair)
    added = {
        "oxide": amounts.columns[column],
        "step_pct": step_pct,
        "effect_log10": (second[LOG_VISCOSITY] - first[LOG_VISCOSITY]).where(possible),
        "effect_sd_log10": np.where(possible, _effect_sd(ensemble, pair, kelvin), np.nan),
        "in_domain": possible & first["in_domain"] & second["in_domain"],
        "trained_on": model.trained_on,
    }
    return on_index_of(glasses, joined(rows, pd.DataFrame(added)), len(table))


def pouring_probability(
    model: Model | str,
    glasses: Glasses,
    window_Pa_s: tuple[float, float] | None = None,
    columns: ColumnMap = None,
) -> pd.DataFrame:
    """The chance that each row's viscosity lies in the pouring window.

    Parameters
    ----------
    model : str or model
        A viscosity model, or its registered name.
    glasses : data frame or file
        A glasses table.
    window_Pa_s : pair of float, optional
        The window's ends in Pa·s; by default the model's.
    columns : dict, optional
        From your headers to Afterheat's.

    Returns
    -------
    data frame
        On the table's index, what `afterheat.predict` adds, with `pour_probability`.
    """
    window = dict(zip(("window_low_Pa_s", "window_high_Pa_s"), window_Pa_s or (), strict=False))
    table = as_table(glasses, schemas.GLASSES, columns)
    return on_index_of(glasses, predict_table(default_model(model), table, **window))


def on_index_of(given: Glasses, answer: pd.DataFrame, glasses: int | None = None) -> pd.DataFrame:
    """An answer with equally many rows for each of so many glasses, on their data frame's index."""
    glasses = glasses or len(answer)
    if isinstance(given, pd.DataFrame) and len(given) == glasses:
        return answer.set_axis(given.index.repeat(len(answer) // glasses))
    return answer.reset_index(drop=True)


def _effect_sd(ensemble: Ensemble, pair: FloatArray, kelvin: FloatArray) -> FloatArray:
    """Of the difference between two sets of glasses, (2, rows, elements)."""
    before, after = (
        log_viscosity(bounded(ensemble.curve_networks(features(each))), kelvin) for each in pair
    )
    variance = (after - before).var(axis=0, ddof=min(len(before) - 1, 1))
    if adaptation := ensemble.adaptation:
        curves = [ensemble.unadapted().curves(each).parameters for each in pair]
        x = np.stack(list(map(adaptation.descriptors, pair, curves)), axis=1)
        slope = jacobian(np.stack(curves, axis=1), kelvin[:, None])
        near = ensemble.curves(pair[0]).family[:, OWN]
        own = adaptation.covariance(x, slope) @ [1, -1] @ [1, -1]
        variance = near * np.maximum(own, 0) + (1 - near) * variance
    return np.sqrt(variance)


def _require_within(what: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{what} must lie between {low:g} and {high:g}, not {value:g}.")


def _repeat(table: pd.DataFrame, times: int) -> tuple[pd.DataFrame, IntArray]:
    """Each row so many times, and the position that each copy came from."""
    _require_within("The number of rows asked for", len(table) * times, 1, MAX_ROWS)
    positions = np.repeat(np.arange(len(table)), times)
    return table.iloc[positions].reset_index(drop=True), positions
