import numpy as np
import pandas as pd
import pytest

from afterheat.core.errors import AfterheatWarning, InputError
from afterheat.leakage.analysis import analyse_in_turn
from afterheat.leakage.monitor import leak_rate
from afterheat.leakage.schemas import LINEAR_LOWER, LINEAR_UPPER, LOWER, RATE, UPPER
from afterheat.leakage.simulator import Opening


def last(log, plant, **changes):
    return leak_rate(log, plant.model_copy(update=changes)).iloc[-1]


def width(day):
    return day[LINEAR_UPPER] - day[LINEAR_LOWER]


@pytest.mark.parametrize(
    ("leak", "design"),
    [
        (1.0, {}),
        (50.0, {}),
        (4.0, {"leak_exponent": 0.5}),
        (4.0, {"sample_minutes": 10}),
        (4.0, {"sample_minutes": 120}),
        (4.0, {"hygrometer_kind": "humidity_pct", "hygrometers": 6}),
        (4.0, {"zones": 1, "thermometers": 1, "hygrometers": 1}),
    ],
)
def test_a_noise_free_log_gives_its_leak_back(simulated, plant, leak, design):
    day = last(simulated(leak, days=10, noise=0, **design), plant)
    assert day[RATE] == pytest.approx(leak, rel=0.01)
    assert day["status"] == ("above" if leak > 5 else "below")


def test_volume_weights_undo_an_uneven_placing_of_thermometers(simulated, plant):
    log = simulated(noise=0)
    crowded = log.assign(**{f"temperature_C_{n}": log["temperature_C_1"] for n in (7, 8, 9)})
    weighted = last(crowded, plant, volume_weights=(1, 4, 4, 4, 4, 4, 1, 1, 1))
    assert weighted[RATE] == pytest.approx(last(log, plant)[RATE], abs=1e-3)
    assert abs(last(crowded, plant)[RATE] - weighted[RATE]) > 0.01


def test_a_humidity_sensor_is_read_at_the_thermometer_named(simulated, plant):
    log = simulated(noise=0, hygrometer_kind="humidity_pct", hygrometers=2)
    assert last(log, plant, humidity_thermometers=(1, 2))[RATE] == pytest.approx(3, rel=0.01)


def test_a_warmer_reference_state_gives_larger_normal_volumes(simulated, plant):
    log, factor = simulated(noise=0), 293.15 / 273.15
    log["air_inflow_Nm3_h"] *= factor
    assert last(log, plant, normal_temperature_C=20)[RATE] == pytest.approx(3 * factor, rel=0.01)


def test_no_day_depends_on_a_later_one(simulated, plant):
    log = simulated(days=16)
    log.loc[90:300, "temperature_C_2"] = log.loc[90, "temperature_C_2"]
    log.loc[140:150, "air_inflow_Nm3_h"] = np.nan
    whole = leak_rate(log, plant).drop(columns="events")
    for days in (1, 2, 3, 13):
        part = log[log["time"] < log["time"][0] + pd.Timedelta(days=days)]
        pd.testing.assert_frame_equal(leak_rate(part, plant)[whole.columns], whole[:days])


def test_the_interval_narrows_and_outlasts_venting(simulated, plant):
    days = leak_rate(simulated(1.0, days=30), plant).set_index("day")
    assert days["events"].str.contains("venting").any()
    assert width(days.loc[1]) > width(days.loc[3]) > width(days.loc[8]) > width(days.loc[30])
    assert days.loc[1, "status"] == "unknown"
    # Near zero difference, a leak that has just opened cannot always be ruled out.
    later = days.loc[8:]
    assert (later["status_if_linear"] == "unknown").sum() <= 3
    assert "above" not in set(days["status"])
    assert set(later.loc[later["pressure_difference_hPa"] < -10, "status"]) == {"unknown"}
    assert set(later.loc[later["pressure_difference_hPa"] > 40, "status"]) >= {"below"}


def test_earlier_cycles_narrow_the_first_day_in_one_file_or_several(simulated, plant):
    shifts = [pd.Timedelta(days=50 * n) for n in range(4)]
    logs = [simulated(1.0 + 3 * n, days=12, seed=n) for n in range(4)]
    first = pd.Timestamp("2020-01-01")
    *history, log = (
        own.assign(time=own["time"] - own["time"][0] + first + shift)
        for own, shift in zip(logs, shifts, strict=True)
    )
    told = leak_rate(log, plant, history).iloc[0]
    joined = leak_rate(pd.concat([*history, log]), plant).set_index("day")
    assert width(told) < width(leak_rate(log, plant).iloc[0]) / 2
    assert told[LOWER] < 10 < told[UPPER]
    assert joined.loc[151, RATE] == pytest.approx(told[RATE], abs=0.2)
    assert joined.loc[30, "status"] == "unknown"
    assert np.isnan(joined.loc[30, RATE])


@pytest.mark.parametrize("size", [12.0, 60.0, 300.0])
def test_a_leak_that_opens_is_noticed(simulated, plant, size):
    log = simulated(0.5, days=12, opening=Opening(np.array([170.0]), size, 15))
    days = leak_rate(log, plant).set_index("day")
    assert days.loc[7, "status"] == "below"
    assert "below" not in days.loc[9:, "status"].tolist()
    assert days.loc[10, "status"] == "above"


def test_a_small_step_in_the_air_held_is_not_a_leak(simulated, plant):
    log = simulated(noise=0)
    log.loc[200:, "pressure_hPa"] -= 0.8
    assert last(log, plant)[RATE] == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("volume", [5_000, 200_000])
def test_a_wrong_volume_gives_no_all_clear(simulated, plant, volume):
    day = last(simulated(), plant, free_volume_m3=volume)
    assert not day["in_domain"]
    assert day["status"] != "below"


def test_a_closing_row_does_not_make_a_day(simulated, plant):
    log = simulated(days=4, noise=0)
    assert leak_rate(log[: 3 * 48 + 1], plant)["day"].tolist() == [1, 2, 3]
    assert leak_rate(log[:4], plant)["status"].tolist() == ["unknown"]


@pytest.mark.parametrize(("exponent", "law"), [(1.0, 0), (0.5, 2)])
def test_a_plant_remembers_the_law_that_its_leaks_have_followed(simulated, plant, exponent, law):
    logs = [simulated(6.0, days=18, seed=seed, leak_exponent=exponent) for seed in range(4)]
    memory = analyse_in_turn(logs, plant)[-1].memory
    assert memory.laws.sum() == pytest.approx(len(memory.cycles))
    assert memory.laws[law] > 0.6 * memory.laws.sum()


def test_a_setting_that_contradicts_the_log_is_named(simulated, plant):
    with pytest.warns(AfterheatWarning, match="limit_Nm3_h as 2, but the setting of 5"):
        leak_rate(simulated(days=1).assign(limit_Nm3_h=2), plant)


def test_the_report_replaces_its_own_files_and_no_others(simulated, plant, tmp_path):
    log = tmp_path / "events.csv"
    simulated(days=1).to_csv(log, index=False)
    before = log.read_bytes()
    with pytest.raises(InputError, match="csv, which Afterheat did not make"):
        leak_rate(log, plant, report=tmp_path)
    assert log.read_bytes() == before

    leak_rate(log, plant, report=tmp_path / "report")
    (tmp_path / "report" / ".afterheat.json").unlink()  # as release 0.2 left it
    assert len(leak_rate(log, plant, report=tmp_path / "report")) == 1
