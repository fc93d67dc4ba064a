import numpy as np
import pandas as pd
import pytest

from afterheat.bram import study
from afterheat.bram.inference.sampling import az
from afterheat.core.models import predict_table

HALVED = "{declared: [{start: 2013-05-01, end: 2015-01-01, burnup_MWd_kgU: [0.14, 0.16]}]}"


@pytest.fixture(scope="module")
def result(quick_job):
    return study.run(quick_job("bram", "bram.reproduce_paper=true"))


def test_the_simulated_declaration_passes(result):
    metrics = result.metrics
    assert result.origin == "simulated" and "simulated sample is consistent" in result.answer
    assert metrics["consistency_p_value"] > 0.05
    assert metrics["consistency_p_value"] != metrics["consistency_p_value_pre_1994_discharge"]
    assert metrics["plutonium_kg_lower"] < metrics["declared_plutonium_kg"]
    assert metrics["declared_plutonium_kg"] < metrics["plutonium_kg_upper"]
    assert metrics["evidence_weight"] > 0.5
    assert any("cannot verify the fuel's mass" in topic.text for topic in result.topics)


def test_the_posterior_is_a_file_that_arviz_reads(result, tmp_path):
    (tmp_path / "p.nc").write_bytes(result.files["posterior_declared.nc"])
    burnups = az.from_netcdf(tmp_path / "p.nc").posterior["burnup_MWd_kgU"]
    assert burnups.shape == (2, 400, 5)
    assert 0.6 <= burnups.sel(batch=1).min() < burnups.sel(batch=1).max() <= 0.7


def test_a_users_sample_and_table_expose_a_halved_burnup(result, stored, quick_job, tmp_path):
    model = stored("bram", result.model.model)
    row = predict_table(model, pd.DataFrame({"burnup_MWd_kgU": [0.3], "cooling_years": 10})).iloc[0]
    pairs = [("Ba134", "Ba137"), ("Gd154", "Gd157"), ("Sm148", "Sm149"), ("Eu153", "Eu155")]
    sample = [(f"{a}/{b}", row[f"{a}_g_tU"] / row[f"{b}_g_tU"], None) for a, b in pairs]
    pd.DataFrame(sample, columns=["ratio", "value", "relative_sd"]).to_csv(tmp_path / "s.csv")
    grid = pd.MultiIndex.from_product(
        [np.geomspace(0.05, 1, 7), [2, 5, 10, 20, 40]], names=["burnup_MWd_kgU", "cooling_years"]
    )
    own = predict_table(model, grid.to_frame(index=False)).filter(regex="_g_tU$|^burnup|^cooling")
    own.to_csv(tmp_path / "t.csv", index=False)
    changes = f"bram.histories={HALVED}", f"bram.depletion_table={tmp_path / 't.csv'}"

    found = study.run(quick_job("bram", *changes, data=tmp_path / "s.csv"))

    metrics, true_kg = found.metrics, 50 * row["Pu_g_tU"] / 1000
    assert found.origin == "user" and found.model.model.trained_on == "user"
    assert "is inconsistent" in found.answer and metrics["consistency_p_value"] < 0.01
    assert metrics["declared_plutonium_kg_upper"] < metrics["plutonium_kg_lower"] < true_kg
    assert true_kg < metrics["plutonium_kg_upper"]
