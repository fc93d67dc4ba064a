import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from typer.testing import CliRunner

from afterheat import AfterheatWarning, Column, InputError, Schema, predict
from afterheat.cli.viscosity import glass as commands
from afterheat.core.models import save_model
from afterheat.viscosity import pnnl, waste_loading
from afterheat.viscosity.oxides import atoms_per_gram, molar_mass
from benchmarks.viscosity.hanford import HANFORD, pnnl_predictions

pytestmark = pytest.mark.filterwarnings("ignore:No limit was set")

FRIT = pd.DataFrame(
    [{"glass_id": "frit", "SiO2": 70, "B2O3": 14, "Li2O": 8, "Na2O": 8, "basis": "wt"}]
)
SLUDGE = pd.DataFrame(
    [{"Fe2O3": 40, "Al2O3": 25, "Na2O": 20, "U3O8": 8, "Ln2O3": 4, "Others": 3, "basis": "wt"}],
    ["a"],
)
LOADING = "waste_loading_wt_pct"


def loaded(model, limit, *overrides, waste=SLUDGE, **options):
    settings = [f"limits={{mine: {limit}}}", *overrides]
    settings = [f"viscosity.loading.{setting}" for setting in settings]
    return waste_loading(model, waste, FRIT, overrides=settings, **options)


def glass_of(answer):
    return answer.filter(regex="^glass_.*_wt_pct").rename(columns=lambda name: name[6:-7])


@dataclass
class Leaching:
    """A surrogate whose output is the wt% of Fe2O3, give or take 1, and is known up to `most`."""

    most: float
    schema = Schema("inputs", (Column("Fe2O3_wt_pct"), Column("days")))
    options = {}  # noqa: RUF012

    def predict(self, table):
        value = table["Fe2O3_wt_pct"] * table["days"] / 7
        bands = {"leach": value, "leach_lower": value - 1.96, "leach_upper": value + 1.96}
        return pd.DataFrame(bands).assign(in_domain=table["Fe2O3_wt_pct"] <= self.most)


def test_pnnls_table_of_predictions_is_reproduced(tmp_path):
    checks = pnnl_predictions(tmp_path)
    assert len(checks) == 12 and checks["met"].all()


def test_a_limit_on_an_oxide_gives_the_loading_in_closed_form(model):
    limit = "{property: oxides, oxides: {UO3: 1}, high: 3, composition_margin: 0}"
    answer = loaded(model, limit)
    as_uo3 = 8 * 3 * molar_mass("UO3") / molar_mass("U3O8")
    assert answer.loc["a", LOADING] == pytest.approx(300 / as_uo3, abs=0.01)
    assert answer.loc["a", "binding_limits"] == "mine (high)"
    assert answer.loc["a", [LOADING, "recipe_frit_wt_pct"]].sum() == pytest.approx(100)
    assert glass_of(answer).loc["a", "Others"] == pytest.approx(0.03 * answer.loc["a", LOADING])


def test_the_confidence_is_the_share_of_uncertain_feeds_that_meet_the_limit(model):
    answer = loaded(model, "{property: oxides, oxides: {Fe2O3: 1}, high: 12}", "confidence=0.95")
    glass = glass_of(answer)
    feeds = glass.to_numpy() * np.random.default_rng(0).normal(1, 0.03, (20_000, glass.shape[1]))
    iron = 100 * feeds[:, glass.columns.get_loc("Fe2O3")] / feeds.sum(axis=1)
    assert np.mean(iron <= 12) == pytest.approx(0.95, abs=0.01)
    assert answer["confidence"].item() == pytest.approx(0.95, abs=0.002)


def test_a_limit_on_viscosity_holds_with_the_chance_that_predict_gives(model):
    waste = pd.DataFrame([{"basis": "wt", "Na2O": 80, "Al2O3": 20}])
    limit = "{property: viscosity, temperature_C: 1000, low: 3}"
    answer = loaded(model, limit, "composition_relative_sd=0", "confidence=0.7", waste=waste)
    melt = glass_of(answer).assign(basis="wt", temperature_C=1000)
    chance = predict(model, melt, window_low_Pa_s=3, window_high_Pa_s=1e16)["pour_probability"]
    assert chance.item() == pytest.approx(0.7, abs=0.003)


@pytest.mark.parametrize(
    ("most", "iron", "binding"),
    [(50, 12 - norm.ppf(0.9), "mine (high)"), (8, 8, "the domain of mine's model")],
)
def test_a_surrogate_limits_the_loading_by_its_output_or_its_domain(model, most, iron, binding):
    limit = "{property: surrogate, model: pct, output: leach, basis: wt_pct, high: 12, "
    limit += "inputs: {days: 7}}"
    with pytest.warns(AfterheatWarning, match="no input for Al2O3"):
        answer = loaded(
            model, limit, "composition_relative_sd=0", surrogates={"pct": Leaching(most)}
        )
    assert answer[LOADING].item() == pytest.approx(iron / 0.4, abs=0.05)
    assert answer["binding_limits"].item() == binding


def test_an_uncertain_feed_keeps_clear_of_a_liquidus_threshold(model):
    waste = pd.DataFrame(
        [{"basis": "wt", "Al2O3": 33, "Fe2O3": 25, "Na2O": 28, "CaO": 7, "ZrO2": 7}]
    )
    answer = loaded(model, "{property: liquidus_zirconia, high: 600}", waste=waste)
    assert glass_of(answer)["ZrO2"].item() == pytest.approx(
        2.7 / (1 + 0.03 * norm.ppf(0.9)), abs=0.005
    )


def test_a_window_too_narrow_for_the_model_gives_no_recipe_and_says_why(model):
    with pytest.warns(AfterheatWarning, match="No recipe"):
        row = loaded(model, "{property: viscosity, temperature_C: 1150, low: 5, high: 6}").iloc[0]
    assert np.isnan(row[LOADING]) and row["status"] == "no recipe"
    assert "mine" in row["limits_not_met"] and row["confidence"] < 0.9
    assert "spinel" in row["not_checked"] and "viscosity" not in row["not_checked"]


def test_the_command_beats_pnnls_loading_within_its_limits_and_draws_them(model, tmp_path):
    save_model(model, "viscosity", tmp_path / "artifacts" / "model")
    (tmp_path / "MLmodel").touch()
    wastes = pd.read_csv(HANFORD.with_name("hanford_wastes.csv")).query("glass_id == 'high_Na2O'")
    wastes.to_csv(file := tmp_path / "wastes.csv", index=False)
    words = ["loading", tmp_path, file, "--experiment", HANFORD, "--plot", tmp_path / "plot.svg"]
    outcome = CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)
    answer = pd.read_csv(io.StringIO(outcome.stdout))
    assert answer[LOADING].item() > 29.064 - 0.5
    assert answer["not_checked"].isna().all()
    assert (tmp_path / "plot.svg").read_text().count('id="axes_') == 17

    glass = glass_of(answer).drop(columns="Others")
    atoms = glass.to_numpy() @ atoms_per_gram(list(glass))
    assert pnnl.excess(atoms).sum() == 0
    assert glass["ZrO2"].item() < 2.7 or pnnl.MODELS["liquidus_zirconia"](atoms) + 96.65 <= 1050
    assert pnnl.MODELS["viscosity"](atoms, 1423.15) + 0.088 == pytest.approx(np.log10(8), abs=1e-3)
    kept = glass["Cl"].item() / (wastes["Cl"].item() * answer[LOADING].item() / 100)
    assert kept == pytest.approx(0.544, abs=0.01)


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("{property: spinel}", "needs low, high"),
        ("{property: viscosity, high: 8}", "needs temperature_C"),
        ("{property: spinel, high: 1, temperature_C: 900}", "takes no temperature_C"),
        ("{property: pct, high: -1}", "above zero"),
        ("{property: tclp, element: Xx, high: 1}", "Xx is not a known element"),
        ("{property: oxides, oxides: {Li20: 1}, high: 1}", "Li2O"),
    ],
)
def test_bad_limits_are_refused(model, limit, message):
    with pytest.raises(InputError, match=message):
        loaded(model, limit)


def test_additives_are_needed(model):
    with pytest.raises(InputError, match="--additives"):
        waste_loading(model, SLUDGE)
