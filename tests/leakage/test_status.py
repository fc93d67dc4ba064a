"""No false all-clear. The logs in `cases/` are made up, by another simulator than ours."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from afterheat.core.errors import InputError
from afterheat.leakage import leak_rate
from afterheat.leakage.faults import FAULTS, with_fault
from afterheat.leakage.schemas import LINEAR_UPPER, LOWER, RATE, UPPER
from benchmarks.leakage.plain_plant import PlainPlant, plain_log

QUIET = {"error_K": 0.01, "start_hPa": -20.0}


def case(name):
    return pd.read_csv(Path(__file__).parent / "cases" / f"{name}.csv.gz")


def days_of(log, plant, **changes):
    return leak_rate(log, plant.model_copy(update=changes)).set_index("day")


def holds(days, truth):
    return ((days[LOWER] <= truth) & (truth <= days[UPPER])).all()


def test_a_pressure_that_follows_the_weather_is_an_open_containment(plant):
    days = days_of(case("open_valve"), plant)
    assert set(days.loc[:10, "status"]) == {"unknown"}
    assert set(days.loc[11:, "status"]) == set(days.loc[11:, "status_if_linear"]) == {"above"}
    assert days.loc[12:, "reason"].str.contains("follows the weather").all()
    assert holds(days.loc[12:], 3000)


def test_a_gross_leak_is_measured_and_not_called_venting(plant):
    days = days_of(case("gross_leak"), plant)
    assert days.loc[10:, "status"].tolist() == ["below", "above", "above", "above"]
    assert days.loc[11:, RATE].tolist() == pytest.approx([300] * 3, rel=0.05)
    assert not days["events"].str.contains("venting").any()


def test_negative_pressure_clears_no_seal_that_leaks_outward(plant):
    days = days_of(case("outward_only"), plant)
    assert days["status"].tolist() == ["unknown"] * 5 + ["above"] * 15
    assert days.loc[4, "status_if_linear"] == "below"
    assert days.loc[4, LINEAR_UPPER] < 5
    assert holds(days, 7)
    assert days.loc[8:, RATE].tolist() == pytest.approx([7] * 13, abs=0.2)
    assert "venting" in days.loc[16, "events"]


def test_a_steep_law_is_allowed_for(plant):
    days = days_of(case("steep_law"), plant)
    assert "below" not in set(days["status"])
    assert holds(days, 7)
    assert days.loc[12, "status"] == "above"


def test_a_frozen_gauge_is_found(plant):
    days = days_of(case("frozen_gauge"), plant)
    assert days.loc[8:, "status"].tolist() == ["below"] + ["unknown"] * 6
    assert days.loc[9:, "events"].str.contains("stuck sensor: pressure_hPa").all()
    assert not days.loc[10:, "in_domain"].any()
    assert days.loc[9, RATE] == pytest.approx(2, abs=0.2)


def test_only_the_setting_says_that_there_is_no_inflow(plant):
    with pytest.raises(
        InputError, match=r"air_inflow_Nm3_h or the setting leakage\.no_inflow=true"
    ):
        leak_rate(case("no_flow_column"), plant)
    with pytest.raises(InputError, match=r"columns pressure_hPa, air_inflow_Nm3_h"):
        leak_rate(case("no_flow_column").drop(columns="pressure_hPa"), plant)
    days = days_of(case("no_flow_column"), plant, no_inflow=True)
    assert "below" not in set(days["status"])
    assert days.loc[5, RATE] == pytest.approx(7, abs=0.5)
    with pytest.raises(InputError, match="says that there is none"):
        days_of(case("steep_law"), plant, no_inflow=True)


@pytest.mark.parametrize("decimals", [0, 1, 3])
@pytest.mark.parametrize("hour", [6, 18, 22])
def test_a_gauge_that_sticks_late_in_a_day_raises_no_alarm(plant, decimals, hour):
    log = case("gross_leak")[: 48 * 10].round({"pressure_hPa": decimals})
    row = 48 * 7 + 2 * hour
    log.loc[row:, "pressure_hPa"] = log.loc[row, "pressure_hPa"]
    days = days_of(log, plant)
    assert "above" not in set(days["status"])
    assert not days.loc[:7, "events"].str.contains("stuck").any()
    assert "stuck sensor: pressure_hPa" in days.loc[9, "events"]


@pytest.mark.parametrize("name", ["air_inflow_Nm3_h", "atmospheric_pressure_hPa"])
def test_a_smooth_instrument_that_sticks_is_found(plant, name):
    log = case("gross_leak")[: 48 * 10]
    log[name] = log[name].rolling(12, min_periods=1).mean()
    log.loc[48 * 8 :, name] = log.loc[48 * 8, name]
    days = days_of(log, plant)
    assert f"stuck sensor: {name}" in days.loc[9, "events"]
    assert not days.loc[:8, "events"].str.contains("stuck").any()
    assert days.loc[9:, "status"].tolist() == ["unknown", "unknown"]


def test_gauges_that_never_moved_clear_nothing(plant):
    log = case("gross_leak")[: 48 * 10]
    assert set(days_of(log.assign(atmospheric_pressure_hPa=1010.0), plant)["status"]) == {"unknown"}
    with pytest.raises(InputError, match="pressure_hPa does not change"):
        days_of(log.assign(pressure_hPa=1030.0), plant)


def test_a_thermometer_that_drifts_from_the_others_is_left_out(plant):
    log = case("gross_leak")[: 48 * 10]
    drift = 0.4 * np.maximum(np.arange(len(log)) / 48 - 3, 0)
    days = days_of(log.assign(temperature_C_5=log["temperature_C_5"] + drift), plant)
    found = days["events"].str.contains("drifting sensor: temperature_C_5")
    assert found.idxmax() in (5, 6)
    assert days.loc[10, RATE] == pytest.approx(2, abs=0.25)


def test_a_drifting_thermometer_is_told_from_its_zone(simulated, plant):
    log = simulated(days=12, thermometers=18)
    days = days_of(with_fault(log, FAULTS["drifting thermometer"], np.random.default_rng(3)), plant)
    assert "drifting sensor: temperature_C_1 " in days.loc[12, "events"]
    assert not days_of(log, plant)["events"].str.contains("drifting").any()


@pytest.mark.parametrize("fault", ["drifting gauge", "drifting meter"])
@pytest.mark.parametrize("seed", range(4))
def test_a_drifting_instrument_hides_no_leak(plant, fault, seed):
    log = plain_log(PlainPlant(**QUIET), 6.0, 0.5, 14, seed)
    days = days_of(with_fault(log, FAULTS[fault], np.random.default_rng(seed)), plant)
    assert "below" not in set(days["status"])


@pytest.fixture(scope="module")
def vented():
    """A tight containment's log, and the row before which it is vented."""
    log = plain_log(PlainPlant(**QUIET), 1.0, 0.5, 28, 0)
    return log, int(log["pressure_hPa"].diff().idxmin())


def test_a_sudden_loss_is_venting_only_once_pressure_is_held_again(plant, vented):
    log, row = vented
    day, days = row // 48 + 1, days_of(log, plant)
    just_after = days_of(log[: row + 6], plant).iloc[-1]
    assert "sudden loss" in just_after["events"]
    assert just_after["status"] == just_after["status_if_linear"] == "unknown"
    assert "venting" in days.loc[day, "events"]
    later = days.loc[day + 1 :]
    assert set(later.loc[later["pressure_difference_hPa"] < 5, "status"]) == {"unknown"}
    assert days.loc[day - 1, "status"] == days.loc[28, "status"] == "below"


@pytest.mark.parametrize("words", [(0, 1), (False, True), ("CLOSED", "Open"), (0.0, 37.5)])
def test_a_valve_column_explains_a_loss_at_once(plant, vented, words):
    log, row = vented
    log = log[: row + 6].assign(
        vent_valve_open=np.where(np.arange(row + 6) == row - 1, *words[::-1])
    )
    last = days_of(log, plant).iloc[-1]
    assert "venting" in last["events"]
    assert last["status"] == "below"


def test_slow_venting_through_a_logged_valve_is_no_leak(plant):
    leak = np.where(np.arange(48 * 14) // 48 == 10, 60.0, 1.0)
    log = plain_log(PlainPlant(**QUIET), leak, 0.5, 14, 1)
    assert days_of(log, plant).loc[11, "status"] == "above"
    days = days_of(log.assign(vent_valve_open=leak > 1), plant)
    assert "above" not in set(days["status"])
    assert days.loc[14, RATE] == pytest.approx(1, abs=0.4)


def test_a_mended_leak_is_cleared_under_positive_pressure(plant):
    leak = np.where(np.arange(48 * 18) < 48 * 11, 12.0, 1.0)
    days = days_of(plain_log(PlainPlant(**QUIET), leak, 0.5, 18, 2), plant)
    assert days.loc[[11, 14], "status"].tolist() == ["above", "below"]
