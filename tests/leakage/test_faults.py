import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterheat.core.errors import InputError
from afterheat.leakage.monitor import leak_rate
from afterheat.leakage.schemas import RATE
from afterheat.leakage.sensors import filled


@pytest.fixture(scope="module")
def clean(simulated):
    return simulated(thermometers=18)


@pytest.fixture(scope="module")
def clean_rate(clean, plant):
    days = leak_rate(clean, plant)
    assert not days["events"].str.contains("sensor|spike|clock").any()
    return days[RATE].iloc[-1]


@pytest.mark.parametrize(
    ("column", "rows", "spoil", "reported"),
    [
        ("temperature_C_2", slice(60, None), lambda v: v.iloc[0], "stuck sensor: temperature_C_2"),
        ("temperature_C_2", slice(0, None), lambda v: 21.0, "stuck sensor: temperature_C_2"),
        ("temperature_C_3", slice(60, None), lambda v: np.nan, "temperature_C_3 gives no reading"),
        ("temperature_C_3", slice(60, 200), lambda v: -999.0, "impossible value"),
        ("temperature_C_4", slice(100, None), lambda v: v + 5, "temperature_C_4 jumped"),
        ("temperature_C_4", slice(100, None), lambda v: 0.0, "temperature_C_4 jumped"),
        ("dew_point_C_1", slice(60, None), lambda v: v.iloc[0], "stuck sensor: dew_point_C_1"),
        ("pressure_hPa", slice(100, 130), lambda v: v.iloc[0], "stuck sensor: pressure_hPa"),
        ("pressure_hPa", slice(100, 100), lambda v: v + 20, "spike"),
        ("pressure_hPa", slice(100, 110), lambda v: 0.0, "gap"),
        ("air_inflow_Nm3_h", slice(100, 120), lambda v: np.nan, "air_inflow_Nm3_h gives no"),
    ],
)
def test_a_fault_is_reported_and_worked_around(
    clean, clean_rate, plant, column, rows, spoil, reported
):
    log = clean.copy()
    log.loc[rows, column] = spoil(log.loc[rows, column])
    days = leak_rate(log, plant)
    assert days["events"].str.contains(reported).any()
    assert days[RATE].iloc[-1] == pytest.approx(clean_rate, abs=0.35)


def test_a_dead_flow_meter_gives_no_all_clear(simulated, plant):
    log = simulated(7.0)
    log.loc[200:, "air_inflow_Nm3_h"] = 0.0
    days = leak_rate(log, plant)
    assert "stuck sensor: air_inflow_Nm3_h" in days["events"].iloc[-1]
    assert not days["in_domain"][5:].any()
    assert "below" not in days["status"].tolist()


def test_noisy_thermometers_have_not_failed(clean, plant):
    names = clean.filter(like="temperature").columns
    noise = np.random.default_rng(0).normal(0, 0.5, (len(clean), len(names)))
    days = leak_rate(clean.assign(**clean[names] + noise), plant)
    assert not days["events"].str.contains("sensor").any()


def test_coarse_rounding_is_not_a_stuck_sensor(simulated, plant):
    log = simulated(noise=0)
    rounded = log.round(dict.fromkeys(log.select_dtypes("float"), 1))
    assert not leak_rate(rounded, plant)["events"].str.contains("stuck").any()


@given(st.lists(st.tuples(st.integers(1, 19), st.integers(1, 3)), max_size=25))
def test_filling_restores_sensors_that_move_together(blanks):
    true = np.linspace(20, 30, 20)[:, None] ** 1.1 + [0, 5, -3, 9]
    values = true.copy()
    for cell in blanks:
        values[cell] = np.nan
    assert filled(values) == pytest.approx(true)


@pytest.mark.parametrize("minutes", [30, 60])
@pytest.mark.parametrize("sort", [False, True])
@pytest.mark.parametrize(
    ("zone", "start"),
    [
        ("Europe/Paris", "2024-03-27"),
        ("Europe/Paris", "2024-10-23"),
        ("America/New_York", "2024-03-06"),
        ("America/New_York", "2024-10-30"),
    ],
)
def test_a_clock_change_is_undone(simulated, plant, zone, start, sort, minutes):
    log = simulated(days=6, noise=0, sample_minutes=minutes)
    instants = pd.Timestamp(start, tz=zone) + (log["time"] - log["time"][0])
    local = log.assign(time=instants.dt.tz_localize(None))
    days = leak_rate(local.sort_values("time", kind="stable") if sort else local, plant)
    assert days["events"].str.contains("clock change").sum() == 1
    assert days[RATE].iloc[-1] == pytest.approx(leak_rate(log, plant)[RATE].iloc[-1], abs=0.02)


def test_a_clock_set_forward_on_any_day_does_not_bend_the_slope(simulated, plant):
    log = simulated(noise=0)
    log.loc[150:, "time"] += pd.Timedelta(hours=1)
    assert leak_rate(log, plant)[RATE].iloc[-1] == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize(
    "disorder",
    [
        lambda log: log[::-1],
        lambda log: log.sample(frac=1, random_state=0),
        lambda log: pd.concat([log[:200], log[150:]]),
    ],
)
def test_order_and_repeated_rows_do_not_matter(clean, clean_rate, plant, disorder):
    assert leak_rate(disorder(clean), plant)[RATE].iloc[-1] == clean_rate


def scaled(prefix, factor, offset=0.0):
    return lambda log: log.assign(**log.filter(regex=f"^{prefix}") * factor + offset)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (scaled("pressure", 1, -1013), "row 1, column pressure_hPa.*gauge"),
        (scaled("pressure", 0.001), "column pressure_hPa.*bar"),
        (scaled("atmospheric", 100), "column atmospheric_pressure_hPa.*Pa"),
        (scaled("temperature", 1, 273.15), "column temperature_C_1.*not K"),
        (scaled("temperature", 1.8, 32), "column temperature_C_.*°F"),
        (scaled("dew_point", 1.8, 32), "column dew_point_C_.*°F"),
        (scaled("air_inflow", -1), "positive flow"),
        (scaled("air_inflow", 24), "changes too fast"),
        (scaled("pressure", np.nan), "every cell is empty"),
        (
            lambda log: log.drop(columns=log.filter(like="dew").columns),
            "no column dew_point_C_1 or humidity_pct_1",
        ),
        (lambda log: log[:3], "four times"),
        (lambda log: log[::24], "hours apart"),
        (lambda log: log.assign(time=log["time"].dt.floor("2h")), "another row's time"),
    ],
)
def test_a_bad_log_is_refused(clean, plant, spoil, message):
    with pytest.raises(InputError, match=message):
        leak_rate(spoil(clean), plant)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"free_volume_m3": None}, "leakage.free_volume_m3 is required"),
        ({"limit_Nm3_h": None}, "leakage.limit_Nm3_h is required"),
        ({"volume_weights": (1, 2)}, "needs 18 weights"),
        ({"humidity_thermometers": (99,)}, "humidity_thermometers"),
    ],
)
def test_bad_settings_are_refused(clean, plant, changes, message):
    with pytest.raises(InputError, match=message):
        leak_rate(clean, plant.model_copy(update=changes))
