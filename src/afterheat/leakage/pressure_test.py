"""`afterheat leak-test`: the integrated leak-rate test, at several bar for some hours."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.errors import InputError, source_of
from afterheat.core.messages import warn
from afterheat.core.outputs import OutputFolder
from afterheat.core.tables import ColumnMap, as_table
from afterheat.leakage import schemas
from afterheat.leakage.clock import JITTER, Event, read_clock
from afterheat.leakage.mass_point import (
    AFTERWARDS,
    LEAK,
    LEAST_READINGS,
    LOWER,
    PHASES,
    TEST,
    UPPER,
    VERIFICATION,
    correlated_limits,
    mass_point,
    periods,
    total_time,
)
from afterheat.leakage.readings import Readings
from afterheat.leakage.schemas import IMPOSED, INFLOW, PRESSURE, PRESSURE_TEST
from afterheat.leakage.settings import PressureTestSettings, Settings

REPORT_FILES = ("report.html", "leak_test.png")
MAX_HOURS = 240.0
_LEAST_PRESSURE_HPA = 1150.0
# Air is still being fed in while the flow exceeds this, or the mass lacks this share of its peak.
_FEEDING_NM3_H, _FEEDING_SHARE = 1.0, 0.005
_USUAL_STABILISATION_HOURS = 4.0
# An hour's mass has not settled if it lies this far off the later readings' line: in their
# standard deviations, and as a share of the mass.
_UNSETTLED_SD, _UNSETTLED_SHARE = 5.0, 1e-5
_MOST_DOUBTFUL_SHARE = 0.15


def leak_test(
    log: pd.DataFrame | Path | str,
    plant: Settings,
    *,
    columns: ColumnMap = None,
    report: Path | str | None = None,
) -> pd.DataFrame:
    """Evaluate an integrated leak-rate test: stabilisation, the leak and its verification.

    Parameters
    ----------
    log : data frame or file
        `time`, the absolute `pressure_hPa`, thermometers (°C), and dew points (°C) or relative
        humidities (%). `imposed_leak_wt_pct_day`, if given, marks the verification.
    plant : Settings
        The `leakage` block, with the allowed leak as `test.limit_wt_pct_day`.
    columns : dict or file, optional
        From your headers to Afterheat's.
    report : folder, optional
        Where to write `report.html` and `leak_test.png`.

    Returns
    -------
    data frame
        A row for each hour of the test and of its verification; the last is the result.
        `leak_wt_pct_day` is the mass-point rate, in per cent of the air held a day.
        `leak_wt_pct_day_upper` is its one-sided 95% limit, allowing for correlated errors, on
        which `status` rests. The standard limit and the total-time result stand beside them.
    """
    if plant.test.limit_wt_pct_day is None:
        raise InputError(
            "The setting leakage.test.limit_wt_pct_day, the allowed leak, is required. "
            "Add --set leakage.test.limit_wt_pct_day=VALUE."
        )
    folder = None if report is None else OutputFolder(Path(report), REPORT_FILES)
    with folder.reserved() if folder else nullcontext():
        table = as_table(log, PRESSURE_TEST, columns)
    readings, events = _read(table, plant)
    for event in events:
        warn(f"Hour {event.start:.1f} of the log, {event.kind}: {event.detail}.")
    readings["phase"], stable = _phases(readings, plant.test)
    usable = readings.dropna(subset="mass")
    if (count := (usable["phase"] == TEST).sum()) < LEAST_READINGS:
        raise InputError(
            f"{source_of(table)}: the test has {count} usable reading(s), and needs "
            f"{LEAST_READINGS}. It begins once air is no longer fed in and the containment is "
            f"stable, and ends where {IMPOSED} rises above zero."
        )
    results = _results(usable)
    doubtful = (readings["doubtful"] | readings["mass"].isna())[readings["phase"] == TEST].mean()
    results = _judged(results, plant.test.limit_wt_pct_day, plant.test, stable, doubtful)
    if folder:
        from afterheat.leakage.pressure_test_report import PressureTest, write_report

        write_report(PressureTest(source_of(table), plant.test, usable, results, events), folder)
    return results


def _read(table: pd.DataFrame, plant: Settings) -> tuple[pd.DataFrame, list[Event]]:
    """The log in time order, with the dry air's mass in any unit, and its sensors' faults."""
    log = table[[name for name in table.columns if PRESSURE_TEST.column_for(name)]]
    spans = {kind: span for kind, span in schemas.SPANS.items() if kind != INFLOW}
    values = schemas.check_readings(log, spans | {PRESSURE: schemas.TEST_PRESSURE})
    if (highest := np.nanmax(values[PRESSURE])) < _LEAST_PRESSURE_HPA:
        raise InputError(
            f"{source_of(log)}, column {PRESSURE}: {highest:g} hPa at most is no test pressure. "
            "Give absolute pressure in hPa. For a monitoring log, use `afterheat leak-rate`."
        )
    clock = read_clock(log)
    if clock.hours[-1] > MAX_HOURS:
        raise InputError(
            f"{source_of(log)}, column time: the log spans {clock.hours[-1]:.0f} hours, and a "
            f"pressure test may span {MAX_HOURS:g}."
        )
    in_order = {kind: each[clock.rows] for kind, each in values.items()}
    sensors = Readings(in_order, schemas.channel_names(log), clock.hours, plant)
    kelvin, vapour = sensors.kelvin_and_vapour()
    pressure = sensors.pressure(kelvin, 0.0, schemas.TEST_PRESSURE)
    readings = log.reindex(columns=["time", IMPOSED, INFLOW]).iloc[clock.rows]
    readings[[IMPOSED, INFLOW]] = readings[[IMPOSED, INFLOW]].ffill(limit_area="inside")
    readings = readings.fillna({IMPOSED: 0, INFLOW: 0}).assign(
        hours=clock.hours,
        kelvin=kelvin,
        pressure_hPa=pressure,
        mass=(pressure - vapour) / kelvin,
        doubtful=sensors.doubtful | (np.ptp(values[PRESSURE]) == 0 < np.ptp(kelvin)),
    )
    return readings.reset_index(drop=True), sorted([*clock.events, *sensors.events])


def _phases(readings: pd.DataFrame, settings: PressureTestSettings) -> tuple[np.ndarray, bool]:
    """Each reading's phase, and whether the containment became stable."""
    hours, mass = readings["hours"].to_numpy(), readings["mass"].to_numpy()
    imposed = hours[readings[IMPOSED] > 0]
    first_imposed, last_imposed = (imposed[0], imposed[-1]) if len(imposed) else (np.inf, np.inf)
    before = (hours < first_imposed) & ~np.isnan(mass)
    peak = np.argmax(np.where(before, mass, 0))
    filling = (hours < hours[peak]) & (mass < (1 - _FEEDING_SHARE) * mass[peak])
    # Only air that was fed in can raise the mass by far more than its errors.
    filling &= bool(np.any(filling & (mass < (1 - 10 * _FEEDING_SHARE) * mass[peak])))
    fed = hours[before & (filling | (readings[INFLOW] > _FEEDING_NM3_H))]
    closed = before & (hours > fed.max(initial=-1))
    start, stable = np.inf, True
    if settings.stabilisation_hours is not None:
        start = hours[closed].min(initial=np.inf) + settings.stabilisation_hours
    elif closed.any():
        start, stable = _stable_from(readings[closed], len(fed) > 0, settings)
    passed = [hours <= fed.max(initial=-1), hours < start - JITTER / 10, hours < first_imposed]
    return np.select([*passed, hours <= last_imposed], PHASES[:4], AFTERWARDS), stable


def _stable_from(
    readings: pd.DataFrame, pressurised: bool, settings: PressureTestSettings
) -> tuple[float, bool]:
    """The hour from which the temperature moves slowly and the mass keeps to its line.

    A log that is stable from its first reading is taken to begin with the test. Any other gets
    the usual stabilisation at least. If the end is not stable either, that is all that it gets.
    """
    hours, kelvin, mass = (readings[name].to_numpy() for name in ("hours", "kelvin", "mass"))
    moving = np.abs(np.interp(hours + 1, hours, kelvin) - kelvin) > settings.stable_K_h
    start, usual = hours[moving].max(initial=hours[0]), _USUAL_STABILISATION_HOURS
    earliest = hours[0] + min(usual, np.ptp(hours) / 2)
    if moving.any() and start > hours[-1] - 2:
        return earliest, False
    while hours[-1] - start >= settings.least_hours + usual and _unsettled(hours - start, mass):
        start += 1
    return (max(start, earliest) if pressurised or start > hours[0] else start), True


def _unsettled(hours: FloatArray, mass: FloatArray) -> bool:
    """Whether the mass from hour 0 to 1 lies off the line through the later readings."""
    first, later = (hours >= 0) & (hours < 1), hours >= _USUAL_STABILISATION_HOURS
    if not first.any() or later.sum() < LEAST_READINGS:
        return False
    off = mass / np.polyval(np.polyfit(hours[later], mass[later], 1), hours) - 1
    return abs(off[first].mean()) > max(_UNSETTLED_SD * off[later].std(), _UNSETTLED_SHARE)


def _hourly(phase: pd.DataFrame) -> tuple[FloatArray, FloatArray, np.ndarray]:
    """A phase's hours and mass, and the last reading of each hour, once there are enough."""
    hours = phase["hours"].to_numpy() - phase["hours"].min()
    ends = np.flatnonzero(np.diff(periods(hours, 1), append=np.inf))
    return hours, phase["mass"].to_numpy(), ends[ends + 1 >= LEAST_READINGS]


def _results(readings: pd.DataFrame) -> pd.DataFrame:
    """The results so far after each hour. Those of the test stand still during the verification."""
    test, check = (readings[readings["phase"] == phase] for phase in (TEST, VERIFICATION))
    hours, mass, ends = _hourly(test)
    (leak, standard), (total, total_upper) = (
        np.transpose([method(hours[: end + 1], mass[: end + 1]) for end in ends])
        for method in (mass_point, total_time)
    )
    lower, upper = correlated_limits(hours, mass, ends)
    columns = {
        "test_hours": hours[ends],
        LEAK: leak,
        LOWER: np.minimum(lower, 2 * leak - standard),
        UPPER: np.maximum(upper, standard),
        "standard_upper_wt_pct_day": standard,
        "total_time_wt_pct_day": total,
        "total_time_upper_wt_pct_day": total_upper,
    }
    results = test[["time", "phase"]].iloc[ends].assign(**columns)
    if check.empty:
        return results.reset_index(drop=True)
    hours, mass, ends = _hourly(check)
    if not len(ends):
        warn(f"The verification has fewer than {LEAST_READINGS} readings, and is not used.")
        return results.reset_index(drop=True)
    imposed = check[IMPOSED].expanding().mean().iloc[ends]
    measured = [mass_point(hours[: end + 1], mass[: end + 1]).leak for end in ends]
    verified = check[["time", "phase"]].iloc[ends].assign(**results.iloc[-1][list(columns)])
    verified = verified.assign(
        **{IMPOSED: imposed},
        verification_wt_pct_day=measured,
        verification_error_wt_pct_day=measured - imposed - leak[-1],
    )
    return pd.concat([results, verified], ignore_index=True)


def _judged(
    results: pd.DataFrame,
    allowed: float,
    settings: PressureTestSettings,
    stable: bool,
    doubtful_share: float,
) -> pd.DataFrame:
    """With each row's `verification`, `status` and `reason`."""
    accepted = settings.acceptance_share * allowed
    error = results.get("verification_error_wt_pct_day", pd.Series(np.nan, results.index)).abs()
    failed = error > settings.verification_share * allowed
    long_enough = results["test_hours"] >= settings.least_hours * 0.96
    unknown: dict[str, pd.Series | BoolArray | bool] = {
        "The gauge or most thermometers were out or stuck for much of the test.": (
            doubtful_share > _MOST_DOUBTFUL_SHARE
        ),
        "The temperature never became stable.": not stable,
        f"The test has lasted under {settings.least_hours:g} hours.": ~long_enough,
        "The imposed leak was not found, so the instruments are in doubt.": failed,
        "The containment seems to gain air, so the instruments are in doubt.": (
            results[UPPER] < -settings.verification_share * allowed
        ),
        f"The upper limit is not under {accepted:.4g} wt% a day.": results[UPPER] >= accepted,
    }
    above = results[LOWER] > allowed
    reasons = {f"The leak exceeds the allowed {allowed:g} wt% a day.": above} | unknown
    applies = [np.broadcast_to(rows, len(results)) for rows in reasons.values()]
    cleared = f"The upper limit is under {accepted:.4g} wt% a day"
    cleared_as = np.where(error.isna(), f"{cleared}; not verified.", f"{cleared}, and verified.")
    return results.assign(
        verification=np.select([error.isna(), failed], ["not made", "failed"], "passed"),
        status=np.select(applies, ["above"] + ["unknown"] * len(unknown), "below"),
        reason=np.select(applies, list(reasons), cleared_as),
    )
