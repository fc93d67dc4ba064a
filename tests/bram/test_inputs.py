from datetime import date

import numpy as np
import pandas as pd
import pytest

from afterheat.bram.depletion_table import from_user, with_plutonium
from afterheat.bram.inference.priors import declared_prior
from afterheat.bram.ratios import DEPLETION, RATIOS, Ratio, read_ratios, require_nuclides
from afterheat.bram.settings import Batch
from afterheat.bram.simulator import operation
from afterheat.bram.verification import history_priors
from afterheat.core.errors import InputError
from afterheat.core.tables import check_table
from afterheat.depletion.chain import nuclides

CORE = "start: 2013-08-01, end: 2015-10-31"


def ratios(*names):
    return check_table(pd.DataFrame({"ratio": names, "value": 1.0}), RATIOS)


def test_ratios_are_read_in_any_spelling():
    found = read_ratios(ratios("134Ba / 136Ba", "cd110:Cd-113", "Am242m/Am241"))
    assert list(map(str, found)) == ["Ba-134/Ba-136", "Cd-110/Cd-113", "Am-242m/Am-241"]


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("barium", "not two nuclides"),
        ("Cs137/Eu154", "two elements"),
        ("Ba136/Ba134", "count twice"),
        ("Ba136/Ba137", "count twice"),
        ("Sm149/Sm149", "count twice"),
    ],
)
def test_a_bad_ratio_is_refused_by_row(last, cause):
    with pytest.raises(InputError, match=f"row 3, column ratio.*{cause}"):
        read_ratios(ratios("Ba134/Ba136", "Ba134/Ba137", last))


def test_a_nuclide_without_a_surrogate_is_refused_with_those_that_have_one():
    with pytest.raises(InputError, match=r"row 1.*needs Ba130.*Ba134, Ba137"):
        require_nuclides(ratios("Ba130/Ba137"), [Ratio("Ba130", "Ba137")], ["Ba134", "Ba137"])


def test_dates_become_years_before_sampling():
    batch = Batch(
        start="2013-01-01", end="2015-01-01", burnup_MWd_kgU=0.3, reprocessed="2021-01-01"
    )
    prior = declared_prior([batch], date(2025, 1, 1), (0, 0.8), reprocessing=True)
    assert prior.low[0] == pytest.approx([0.3, 10, 1, 1, 4, 0], abs=0.01)
    assert prior.high[0] == pytest.approx([0.3, 12, 1, 1, 4, 0.8], abs=0.01)
    declared = batch.model_copy(update={"burnup_spread": (0.0, 0.0)})
    assert prior.unknowns == 2
    assert declared_prior([declared], date(2025, 1, 1), (0, 0.8), reprocessing=True).unknowns == 1


@pytest.mark.parametrize(
    ("histories", "cause"),
    [
        (f"{{other: [{{{CORE}, burnup_MWd_kgU: 0.3}}]}}", "named declared"),
        (f"{{declared: [{{{CORE}, burnup_MWd_kgU: [0.3, 0.2]}}]}}", "low, high"),
        (f"{{declared: [{{{CORE}, burnup_MWd_kgU: 300}}]}}", "batch 1: burnup_MWd_kgU of 300"),
        (f"{{declared: [{{{CORE}, burnup_MWd_kgU: 1, reprocessed: 2014-01-01}}]}}", "before end"),
        (f"{{declared: [{{{CORE}, burnup_MWd_kgU: 30}}]}}", "light-water cell in bram.reactor"),
        (f"{{declared: [{{{CORE}, burnup_MWd_kgU: 1, burnup_spread: 45}}]}}", "burnup_spread"),
        ("{declared: [{start: 2013, end: 2015, burnup_MWd_kgU: 0.3}]}", "YYYY-MM-DD"),
        ("{declared: [{start: 2016-01-01, end: 2015-01-01, burnup_MWd_kgU: 1}]}", "before end"),
        ("{declared: [{start: 2024-01-01, end: 2026-01-01, burnup_MWd_kgU: 1}]}", "sampled_on"),
    ],
)
def test_a_bad_declaration_is_refused(quick_job, surrogate, histories, cause):
    with pytest.raises(InputError, match=cause):
        settings = quick_job("bram", f"bram.histories={histories}").settings
        history_priors(settings, [], surrogate.domain)


def converted(burnups=(0, 0.1, 0.2, 0.4, 0.8)):
    """A table as `afterheat convert` writes it, with no cooling steps."""
    burnup = np.array(burnups, dtype=float)
    grams = {"Eu155": 0.2, "Gd155": 0.01, "Gd157": 0.003, "Pu239": 900, "Pu240": 20}
    amounts = {f"{name}_g_tU": per_burnup * burnup for name, per_burnup in grams.items()}
    steps = {"source": "x.h5", "material": "fuel", "burnup_MWd_kgU": burnup, "cooling_years": 0.0}
    return pd.DataFrame(steps | amounts)


@pytest.fixture
def ready(settings):
    typical = pd.Series({"Eu155": 0.06, "Gd155": 0.003, "Gd157": 1e-3, "Pu239": 270, "Pu240": 6})
    typical = typical.reindex(nuclides().names, fill_value=0.0)

    def read(frame, material=None):
        chosen = settings.model_copy(update={"material": material})
        table = check_table(frame, DEPLETION)
        return with_plutonium(from_user(table, chosen, ["Pu240"], ["Gd155", "Gd157"], typical))

    return read


def test_an_unknown_lattice_is_refused_with_the_known(quick_job):
    reactor = "bram.reactor={reactor_type: BWR, lattice: 17x17, enrichment_wt_pct: 3}"
    with pytest.raises(InputError, match=r"bram\.reactor\.lattice: a BWR has 7x7"):
        operation([10], quick_job("bram", reactor).settings)


def test_a_table_without_cooling_steps_is_decayed(ready):
    table = ready(converted())
    decayed = 1 - 0.5 ** (table["cooling_years"] / 4.753)  # Eu-155's half-life in years
    expected = table["burnup_MWd_kgU"] * (0.01 + 0.2 * decayed)
    assert table["Gd155_g_tU"].to_numpy() == pytest.approx(expected, rel=3e-3)
    assert table["Pu_g_tU"].iloc[0] == pytest.approx(92)


def test_a_table_with_its_own_cooling_steps_is_kept(ready):
    frame = pd.concat(converted().assign(cooling_years=years) for years in (1.0, 5.0, 50.0))
    table = ready(frame.drop(columns="Eu155_g_tU"))
    assert set(table["cooling_years"]) == {1, 5, 50}
    assert table["Gd155_g_tU"].to_numpy() == pytest.approx(0.01 * table["burnup_MWd_kgU"])


def test_outages_are_not_taken_for_cooling_steps(ready):
    frame = pd.concat(converted().assign(cooling_years=years) for years in (0.0, 0.1, 0.2))
    assert ready(frame).equals(ready(converted()))


def test_a_long_table_is_thinned_but_keeps_its_range(ready):
    burnups = ready(converted(np.linspace(0, 2, 501)))["burnup_MWd_kgU"].unique()
    assert 20 < len(burnups) <= 40 and (burnups[0], burnups[-1]) == (0.004, 2)


def test_one_material_is_chosen_by_name(ready):
    frame = pd.concat([converted(), converted([0, 1, 2, 3, 4]).assign(material="rim")])
    assert ready(frame, "rim")["burnup_MWd_kgU"].max() == 4
    with pytest.raises(InputError, match=r"bram\.material.*fuel, rim"):
        ready(frame)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (converted().drop(columns="Eu155_g_tU"), "Add the columns Eu155_g_tU"),
        (converted().drop(columns="Pu239_g_tU"), "no column Pu239_g_tU"),
        (converted([0, 10, 20, 30, 40]), "far beyond.*bram.reactor"),
        (converted()[:4], "at least 4 burnups"),
        (converted()[:1], "at least 4 burnups"),
        (converted().assign(Gd157_g_tU=[0, 1, 0, 1, 1]), "row 3, column Gd157_g_tU"),
        (converted().assign(Gd157_g_tU=[0, 1, None, 1, 1]), "row 3, column Gd157_g_tU"),
        (pd.concat([converted(), converted().assign(Pu239_g_tU=1.0)]), "row 7.*one case only"),
    ],
)
def test_a_bad_depletion_table_is_refused(ready, frame, cause):
    with pytest.raises(InputError, match=cause):
        ready(frame)
