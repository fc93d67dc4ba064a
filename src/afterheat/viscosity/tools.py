"""The glass scientist's questions. Each takes a model and a glasses table or its file."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray, IntArray
from afterheat.core.errors import InputError, did_you_mean
from afterheat.core.models import predict_table
from afterheat.core.study.result import Model
from afterheat.core.tables import as_table, joined
from afterheat.viscosity import schemas
from afterheat.viscosity.curves import KELVIN, bounded, fit_vft, kelvin_at, log_viscosity
from afterheat.viscosity.model import DefaultModel
from afterheat.viscosity.networks import features
from afterheat.viscosity.oxides import COMPONENTS, atom_fractions, component_name
from afterheat.viscosity.schemas import LOG_VISCOSITY

Glasses: TypeAlias = pd.DataFrame | Path | str

MAX_ROWS = schemas.GLASSES.max_rows


def curves(
    model: Model, glasses: Glasses, temperatures_C: Sequence[float] | FloatArray
) -> pd.DataFrame:
    """The model's prediction for every glass at every temperature."""
    table = as_table(glasses, schemas.COMPOSITIONS)
    # Checked now, while a fault can still be given its row in the user's file.
    schemas.percentages(table)
    schemas.anchor_points(table)
    for temperature in temperatures_C:
        _require_within("A temperature in °C", temperature, *schemas.TEMPERATURE_RANGE_C)
    rows, _ = _repeat(table, len(temperatures_C))
    added = pd.DataFrame({"temperature_C": np.tile(temperatures_C, len(table)).astype(float)})
    return predict_table(model, joined(rows, added))


def temperature_at(
    model: Model, glasses: Glasses, viscosities_Pa_s: Sequence[float]
) -> pd.DataFrame:
    """The temperature at which each glass has each viscosity, with its 95% interval.

    The interval is the viscosity's, read along the curve. A temperature is empty where the
    curve never falls that low.
    """
    model, table = _with_curves(model), as_table(glasses, schemas.COMPOSITIONS)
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
    return joined(rows, pd.DataFrame(added))


def vft_coefficients(
    model: Model, glasses: Glasses, between_C: tuple[float, float] | None = None
) -> pd.DataFrame:
    """log10(η / Pa·s) = A + B / (T − T0), with T in °C, fitted to each glass's curve.

    The fit spans `between_C`, or else the temperatures of 10¹² and 10 Pa·s.
    """
    model, table = _with_curves(model), as_table(glasses, schemas.COMPOSITIONS)
    found = model.curves(table)
    if between_C is None:
        cold, hot = (kelvin_at(found.parameters, level) for level in (12.0, 1.0))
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
    return joined(table, pd.DataFrame(added))


def oxide_effects(
    model: Model, glasses: Glasses, oxides: Sequence[str] = (), step_pct: float = 1.0
) -> pd.DataFrame:
    """The change in log10 Pa·s when one oxide rises by `step_pct`, and the rest make room.

    The step is in points of the row's basis, and the other oxides keep their ratios. `oxides`
    defaults to the table's. `effect_sd_log10` is the disagreement of the ensemble's networks,
    not a calibrated interval. Anchors play no part.
    """
    model, table = _with_curves(model), as_table(glasses, schemas.GLASSES)
    _require_within("The step in percent", abs(step_pct), 0.01, 50)
    amounts = schemas.percentages(table)
    names = [_known_component(oxide) for oxide in oxides] or list(amounts)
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

    kelvin, levels, in_domain = schemas.kelvin(rows), [], possible
    for composition in (before, after):
        fractions = atom_fractions(composition, list(amounts), schemas.by_weight(rows))
        answer = model.ensemble.predict(model.ensemble.curves(fractions), kelvin)
        by_network = bounded(model.ensemble.curve_networks(features(fractions)))
        levels.append(np.vstack([answer[LOG_VISCOSITY], log_viscosity(by_network, kelvin)]))
        in_domain = in_domain & answer["in_domain"].to_numpy()
    effects = np.where(possible, levels[1] - levels[0], np.nan)
    added = {
        "oxide": amounts.columns[column],
        "step_pct": step_pct,
        "effect_log10": effects[0],
        "effect_sd_log10": effects[1:].std(axis=0, ddof=1),
        "in_domain": in_domain,
        "trained_on": model.trained_on,
    }
    return joined(rows, pd.DataFrame(added))


def pouring_probability(
    model: Model, glasses: Glasses, window_Pa_s: tuple[float, float] | None = None
) -> pd.DataFrame:
    """The prediction, whose `pour_probability` is the chance of a viscosity in the window."""
    window = dict(zip(("window_low_Pa_s", "window_high_Pa_s"), window_Pa_s or (), strict=False))
    return predict_table(_with_curves(model), as_table(glasses, schemas.GLASSES), **window)


def _with_curves(model: Model) -> DefaultModel:
    if not isinstance(model, DefaultModel):
        raise InputError("This needs a viscosity model of the default kind, such as `viscosity`.")
    return model


def _known_component(oxide: str) -> str:
    if name := component_name(oxide):
        return name
    raise InputError(
        f"{oxide} is not an oxide that the model knows.{did_you_mean(oxide, COMPONENTS)}"
    )


def _require_within(what: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{what} must lie between {low:g} and {high:g}, not {value:g}.")


def _repeat(table: pd.DataFrame, times: int) -> tuple[pd.DataFrame, IntArray]:
    """Each row so many times, and the position that each copy came from."""
    _require_within("The number of rows asked for", len(table) * times, 1, MAX_ROWS)
    positions = np.repeat(np.arange(len(table)), times)
    return table.iloc[positions].reset_index(drop=True), positions
