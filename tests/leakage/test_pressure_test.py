import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress

from afterheat.core.errors import AfterheatWarning, InputError
from afterheat.leakage import leak_test
from afterheat.leakage.mass_point import LEAK, UPPER, correlated_limits, mass_point, total_time
from benchmarks.leakage.pressure_tests import pressure_test_exactness, pressure_test_log

CASE = Path(__file__).parent / "cases" / "pressure_test.csv.gz"


@pytest.fixture(scope="module")
def result(plant):
    def last_row(log, limit=0.15, **changes):
        test = plant.test.model_copy(update={"limit_wt_pct_day": limit} | changes)
        return leak_test(log, plant.model_copy(update={"test": test})).iloc[-1]

    return last_row


def test_the_command_gives_the_plain_fit_a_wider_limit_and_a_report(tmp_path):
    pd.read_csv(CASE).to_csv(tmp_path / "<b>.csv", index=False)
    words = ["leak-test", "<b>.csv", "--set", "leakage.test.limit_wt_pct_day=0.15"]
    done = subprocess.run(
        [sys.executable, "-m", "afterheat", *words], cwd=tmp_path, capture_output=True, text=True
    )
    last = pd.read_csv(io.StringIO(done.stdout)).iloc[-1]
    assert last[[LEAK, "standard_upper_wt_pct_day"]].tolist() == pytest.approx(
        [0.1005, 0.1013], abs=5e-5
    )
    assert last["standard_upper_wt_pct_day"] < last[UPPER] < 0.103
    assert last["status"] == "below"
    page = (tmp_path / "reports" / "leak-test-<b>" / "report.html").read_text(encoding="utf-8")
    assert "0.1005" in page
    assert "&lt;b&gt;.csv" in page


def test_a_noise_free_leak_comes_back_and_the_line_is_scipys(tmp_path):
    assert pressure_test_exactness(tmp_path)["met"].all()


def test_the_total_time_rate_is_the_line_through_each_readings_rate():
    hours = np.arange(0, 8.1, 0.25)
    mass = 1 - hours / 2400 * 0.1 + np.random.default_rng(0).normal(0, 1e-5, len(hours))
    line = linregress(hours[1:], 2400 * (1 - mass[1:] / mass[0]) / hours[1:])
    assert total_time(hours, mass).leak == pytest.approx(line.intercept + 8 * line.slope)


def test_the_limit_holds_under_correlated_errors_where_the_standard_one_does_not():
    rng, hours = np.random.default_rng(0), np.arange(0, 24.1, 0.5)
    covariance = np.eye(49) + 9 * np.exp(-np.abs(hours[:, None] - hours) / 3)
    masses = 1 - hours / 24_000 + 1e-5 * rng.multivariate_normal(0 * hours, covariance, 100)
    ours = [correlated_limits(hours, mass, np.array([48]))[1, 0] for mass in masses]
    assert 0.92 <= np.mean(np.array(ours) >= 0.1) < 1
    assert np.mean([mass_point(hours, mass).upper >= 0.1 for mass in masses]) < 0.85


@pytest.mark.parametrize(
    ("limit", "changes", "status"),
    [
        (0.15, {}, "below"),
        (0.13, {}, "unknown"),
        (0.13, {"acceptance_share": 0.9}, "below"),
        (0.09, {}, "above"),
        (0.15, {"least_hours": 30}, "unknown"),
    ],
)
def test_below_needs_the_upper_limit_under_its_share(result, limit, changes, status):
    assert result(pressure_test_log(), limit, **changes)["status"] == status


def test_the_verification_must_find_the_imposed_leak(result):
    log = pressure_test_log(imposed=0.15, noise=0.3)
    last = result(log)
    assert last[["phase", "verification", "status"]].tolist() == ["verification", "passed", "below"]
    assert last[LEAK] == pytest.approx(result(log[:97])[LEAK])
    assert last["verification_wt_pct_day"] == pytest.approx(0.25, abs=0.015)
    log["imposed_leak_wt_pct_day"] *= 1.5
    assert result(log)[["verification", "status"]].tolist() == ["failed", "unknown"]


def test_pressurisation_and_stabilisation_are_left_out(result):
    log = pressure_test_log(hours=32, cooling_K=6, cooling_hours=1)
    # The thermometers miss a tenth of the cooling, and the first two hours fill the containment.
    names = log.filter(like="temperature").columns
    log[names] -= 0.6 * np.exp(-np.arange(len(log)) / 4)[:, None]
    unfilled = result(log)
    log.loc[:7, "pressure_hPa"] = np.linspace(1010, 3800, 8)
    for last in (unfilled, result(log)):
        assert 24 <= last["test_hours"] <= 28
        assert last[LEAK] == pytest.approx(0.1, abs=0.003)
    assert result(log, stabilisation_hours=10)["test_hours"] == 20


def test_a_stuck_gauge_passes_no_test(result):
    log = pressure_test_log(leak=0.3)
    with pytest.warns(AfterheatWarning, match="pressure_hPa has never changed"):
        steady = pressure_test_log(cooling_K=0).assign(pressure_hPa=4000.0)
        assert result(steady)["status"] == "unknown"
    log.loc[40:, "pressure_hPa"] = log.loc[40, "pressure_hPa"]
    with pytest.warns(AfterheatWarning, match="stuck sensor: pressure_hPa"):
        assert result(log, limit=1)["status"] == "unknown"


@pytest.mark.parametrize(
    ("spoil", "limit", "message"),
    [
        (lambda log: log, None, r"leakage\.test\.limit_wt_pct_day"),
        (lambda log: log.assign(pressure_hPa=log["pressure_hPa"] / 10), 1, "kPa"),
        (lambda log: log.assign(pressure_hPa=log["pressure_hPa"] / 4), 1, "no test pressure"),
        (lambda log: log.assign(air_inflow_Nm3_h=9.0), 1, "no longer fed in"),
        (lambda log: log.assign(imposed_leak_wt_pct_day=0.1), 1, "0 usable"),
        (lambda log: log[:4], 1, "needs 5"),
        (lambda log: log[["time", "pressure_hPa"]], 1, "temperature_C_1, dew_point_C_1"),
    ],
)
def test_a_bad_test_is_refused(result, spoil, limit, message):
    with pytest.raises(InputError, match=message):
        result(spoil(pressure_test_log()), limit)
