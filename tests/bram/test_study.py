from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from afterheat.bram import study, verify
from afterheat.bram.inference.sampling import az
from afterheat.core.models import predict_table
from afterheat.depletion.cells import light_water_cell
from afterheat.depletion.histories import typical_history
from afterheat.depletion.irradiation import irradiate

HALVED = (
    "{declared: [{start: 2013-05-01, end: 2015-01-01, burnup_MWd_kgU: [0.14, 0.16], "
    "burnup_spread: 0}]}"
)


@pytest.fixture(scope="module")
def result(quick_job):
    return study.run(quick_job("bram", "bram.reproduce_paper=true"))


def test_the_simulated_declaration_passes(result):
    metrics = result.metrics
    assert result.origin == "simulated" and "simulated sample is consistent" in result.answer
    assert metrics["consistency_p_value"] > 0.05
    assert metrics["log_evidence"] != metrics["log_evidence_pre_1994_discharge"]
    assert metrics["plutonium_kg_lower"] < metrics["declared_plutonium_kg"]
    assert metrics["declared_plutonium_kg"] < metrics["plutonium_kg_upper"]
    assert metrics["evidence_weight"] > 0.5
    assert any("cannot verify the fuel's mass" in topic.text for topic in result.topics)


def test_the_report_has_the_papers_result_and_what_a_declared_spread_would_add(result):
    default, paper = result.methods
    assert (default.name, paper.name) == ("default", "paper")
    assert default.metrics.keys() == paper.metrics.keys()
    assert paper.metrics["declared_weight"] * 8 == round(paper.metrics["declared_weight"] * 8)
    name = "detectable_understatement_pct"
    assert result.metrics[f"declared_spread_{name}"] < result.metrics[name] - 5


def test_the_reports_figures_agree_with_its_tables(result):
    verdict, plutonium, power = result.topics[:3]
    ratios, dots = result.files["ratios.csv"], verdict.figure.axes[0].lines[-1].get_xdata()
    assert dots == pytest.approx(ratios["value"] / ratios["predicted"])
    drawn = [text.get_text() for text in plutonium.figure.axes[0].texts]
    assert drawn == [cell.split()[0] for cell in plutonium.table["Plutonium, kg (95%)"]]
    assert np.interp(1, *power.figure.axes[0].lines[0].get_data()) <= 5
    assert max(len(topic.table.columns) for topic in result.topics if topic.table is not None) <= 7


@pytest.mark.parametrize(("case", "true_kg"), [("reflected_core", 77.3), ("peaked_core", 75.7)])
def test_a_true_declaration_of_an_uneven_core_passes(quick_job, case, true_kg):
    sample = pd.read_csv(Path(__file__).with_name(f"{case}.csv")).set_axis(list("hgfedcba"))
    settings = quick_job("bram").settings
    alone = settings.model_copy(update={"histories": {"declared": settings.histories["declared"]}})
    found = verify(sample, alone)
    assert found.verdict == "consistent" and found.p_value > 0.2
    assert found.metrics["plutonium_kg_lower"] < true_kg < found.metrics["plutonium_kg_upper"]
    pd.testing.assert_frame_equal(found.ratios[["ratio", "value"]], sample)


@pytest.mark.parametrize(("factor", "verdict"), [(1, "consistent"), (0.5, "inconsistent")])
def test_two_uneven_light_water_batches(quick_job, factor, verdict):
    """The sample is the depletion model's own, with outages, from three zones of each batch."""
    cell, shares, batches = light_water_cell("PWR", "15x15", 4.0), (0.6, 1.1, 1.3), {30: 12, 42: 5}
    names = [
        "Nd143",
        "Nd145",
        "Nd146",
        "Sm150",
        "Sm152",
        "Pu238",
        "Pu239",
        "Pu240",
        "Pu241",
        "Pu242",
    ]
    zones = [
        irradiate(cell, typical_history("PWR", x * burnup, 30 * x)).discharge.cooled(years)
        for burnup, years in batches.items()
        for x in shares
    ]
    moles = pd.Series(np.mean([zone.moles(names) for zone in zones], axis=0), names)
    true_kg = 2 * 50 * np.mean([zone.grams(names[5:]).sum() for zone in zones]) / 1000
    pairs = [("Nd143", "Nd145"), ("Nd146", "Nd145"), ("Sm152", "Sm150"), ("Pu242", "Pu239")]
    sample = pd.DataFrame(
        [(f"{a}/{b}", moles[a] / moles[b]) for a, b in pairs], columns=["ratio", "value"]
    )
    declared = ", ".join(
        f"{{start: {2021 - years}-01-01, end: {2025 - years}-01-01, "
        f"burnup_MWd_kgU: {factor * burnup}, "
        "burnup_spread: [0.2, 0.4]}"
        for burnup, years in batches.items()
    )
    reactor = "bram.reactor={reactor_type: PWR, lattice: 15x15, enrichment_wt_pct: 4.0}"
    found = verify(
        sample, quick_job("bram", reactor, f"bram.histories={{declared: [{declared}]}}").settings
    )
    assert found.verdict == verdict
    assert found.metrics["plutonium_kg_lower"] < true_kg < found.metrics["plutonium_kg_upper"]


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
    sample = pd.DataFrame(sample, columns=["ratio", "value", "relative_sd"])
    sample.to_csv(tmp_path / "s.csv", index=False)
    grid = pd.MultiIndex.from_product(
        [np.geomspace(0.05, 1, 7), [2, 5, 10, 20, 40]], names=["burnup_MWd_kgU", "cooling_years"]
    )
    own = predict_table(model, grid.to_frame(index=False)).filter(regex="_g_tU$|^burnup|^cooling")
    own.drop(columns="Pu_g_tU").to_csv(tmp_path / "t.csv", index=False)
    changes = f"bram.histories={HALVED}", f"bram.depletion_table={tmp_path / 't.csv'}"

    found = study.run(quick_job("bram", *changes, data=tmp_path / "s.csv"))

    metrics, true_kg = found.metrics, 50 * row["Pu_g_tU"] / 1000
    assert found.origin == "user" and found.model.model.trained_on == "user"
    assert "is inconsistent" in found.answer and metrics["consistency_p_value"] < 0.01
    assert metrics["declared_plutonium_kg_upper"] < metrics["plutonium_kg_lower"] < true_kg
    assert true_kg < metrics["plutonium_kg_upper"]
