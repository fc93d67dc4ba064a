"""Loading plans, the checks of a cask's table, and the reviewer's page."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from afterheat.bias import cask_totals, plan_loading
from afterheat.core.errors import AfterheatWarning, InputError
from afterheat.core.files import file_md5
from afterheat.core.models import predict_table

EXTRAPOLATED = "decay_heat_extrapolated_bound_W"
pytestmark = pytest.mark.filterwarnings("ignore::afterheat.core.errors.AfterheatWarning")


@pytest.fixture(scope="module")
def model(simulated):
    found = simulated.model.model
    return replace(found, scope=replace(found.scope, origin="user"))


def pool_of(count, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "assembly_id": [f"P{number}" for number in range(count)],
            "reactor_type": "PWR",
            "lattice": "17x17",
            "enrichment_wt_pct": rng.uniform(4, 5, count),
            "burnup_MWd_kgU": rng.uniform(40, 58, count),
            "cooling_years": rng.uniform(12, 40, count),
            "uranium_kg": 461.0,
        },
        index=np.arange(count)[::-1] * 10,
    )


def casks_of(count, limit_W, *zones):
    rows = [
        (f"K{k}", f"zone {z}", *zone, limit_W) for k in range(count) for z, zone in enumerate(zones)
    ]
    return pd.DataFrame(rows, columns=["cask_id", "zone", "cells", "cell_limit_W", "limit_W"])


def test_a_plan_holds_every_limit_by_the_bounds_that_cask_gives(model):
    pool, casks = pool_of(60), casks_of(4, 7000, (4, 630), (8, 1100))
    plan = plan_loading(model, pool, casks, extrapolate=True)
    loaded = plan.dropna(subset="cask_id")
    assert plan.index.equals(pool.index) and plan["assembly_id"].equals(pool["assembly_id"])
    assert plan[EXTRAPOLATED].to_numpy() == pytest.approx(predict_table(model, pool)[EXTRAPOLATED])
    assert (loaded[EXTRAPOLATED] <= loaded["cell_limit_W"]).all()
    filled = loaded.groupby(["cask_id", "zone"]).size()
    assert (filled <= casks.set_index(["cask_id", "zone"])["cells"][filled.index]).all()
    totals = cask_totals(model, plan, 7000, extrapolate=True)
    assert totals["meets_limit"].all() and totals[EXTRAPOLATED].min() > 0.99 * 7000
    assert plan["stays_because"].notna().equals(plan["cask_id"].isna())


def test_one_cask_gets_the_set_that_exhaustive_search_finds(model):
    pool = pool_of(7, seed=1)
    sets = [list(rows) for size in (2, 3, 4) for rows in combinations(range(7), size)]
    every = pd.concat(pool.iloc[rows].assign(cask_id=str(at)) for at, rows in enumerate(sets))
    totals = cask_totals(model, every.drop(columns="assembly_id"))
    best = (
        totals[totals[EXTRAPOLATED] <= 2100].sort_values(["assemblies", "decay_heat_W"]).index[-1]
    )
    plan = plan_loading(model, pool, casks_of(1, 2100, (4, 1500)), extrapolate=True)
    assert list(np.flatnonzero(plan["cask_id"].notna())) == sets[best]


@pytest.mark.parametrize(
    ("limit_W", "zones", "extrapolate", "named"),
    [
        (9000, [(9, 100)], True, "cell_limit_W: its bound is above the highest"),
        (9000, [(9, 100), (1, 1500)], True, "cell_limit_W: the cells that could take it"),
        (100, [(9, 1500)], True, "limit_W: a cask"),
        (1500, [(9, 1500)], True, "limit_W: a cask"),
        (9000, [(2, 1500)], True, "cells: every cell"),
        (9000, [(9, 1500)], False, "it is outside the area"),
    ],
)
def test_an_impossible_loading_names_the_limit_that_binds(
    model, limit_W, zones, extrapolate, named
):
    pool = pool_of(5).assign(enrichment_wt_pct=5.0)
    with pytest.warns(AfterheatWarning, match=named):
        plan = plan_loading(model, pool, casks_of(1, limit_W, *zones), extrapolate=extrapolate)
    assert plan["stays_because"].dropna().str.startswith(named).all()


def test_each_cask_is_loaded_on_its_date_and_the_rest_know_theirs(model):
    pool = pool_of(4).drop(columns="cooling_years").assign(burnup_MWd_kgU=50.0)
    pool["discharge_date"] = ["2000-01-01", "2031-01-01", "2044-06-01", "2050-01-01"]
    casks = casks_of(2, 5000, (2, 1000)).assign(date=["2030-01-01", "2045-01-01"])
    plan = plan_loading(model, pool, casks, extrapolate=True)
    assert list(plan["cask_id"].fillna("")) == ["K0", "K1", "", ""]
    then = predict_table(model, pool.iloc[[0]], on="2030-01-01")
    assert plan[EXTRAPOLATED].iloc[0] == pytest.approx(then[EXTRAPOLATED].item())
    assert cask_totals(model, plan, 5000, extrapolate=True)["meets_limit"].all()
    ready = predict_table(model, pool.iloc[[2]], on=str(plan["earliest_date"].iloc[2]))
    assert ready[EXTRAPOLATED].item() == pytest.approx(1000, rel=1e-3)
    assert "discharge_date" in plan["note"].iloc[3]


def test_cooling_years_need_their_date_beside_dated_casks(model):
    pool, casks = pool_of(2), casks_of(1, 5000, (2, 1500)).assign(date="2040-01-01")
    with pytest.raises(InputError, match="--on DATE"):
        plan_loading(model, pool, casks, extrapolate=True)
    plan = plan_loading(model, pool, casks, extrapolate=True, on="2020-01-01")
    aged = predict_table(model, pool.assign(cooling_years=pool["cooling_years"] + 20))
    assert plan[EXTRAPOLATED].to_numpy() == pytest.approx(aged[EXTRAPOLATED])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cells": 2.5}, "whole number"),
        ({"zone": "inner"}, "in this cask already"),
        ({"limit_W": [900, 800]}, "differs from an earlier row"),
        ({"cell_limit_W": 0.63}, "Give watts"),
    ],
)
def test_faulty_casks_are_refused(model, change, message):
    with pytest.raises(InputError, match=message):
        plan_loading(model, pool_of(2), casks_of(1, 900, (1, 600), (1, 800)).assign(**change))


def test_cask_names_an_assembly_in_two_casks_and_heats_far_from_the_built_in_models(heat_model):
    table = pd.concat([heat_model.example] * 4).assign(
        assembly_id=list("AABC"),
        cask_id=list("KLMN"),
        uranium_kg=[461, 461, 461, 230],
        calculated_W=[470, 470, 300, 470],
    )
    with pytest.raises(
        InputError, match=r"(?s)'A' is in cask L here, and in cask K.*'B'.*300 W.*'C'"
    ):
        cask_totals(heat_model, table, 900)
    with pytest.warns(AfterheatWarning, match="'B': calculated_W is 300 W, far from"):
        sound, low, high = cask_totals(heat_model, table.iloc[1:], 900).to_dict("records")
    assert sound["meets_limit"] and sound["note"] == ""
    assert pd.isna(low["meets_limit"]) and "far from" in low["note"] and "far from" in high["note"]


def test_cask_checks_cells_adds_inserts_and_refuses_an_empty_cask_id(heat_model):
    fuel = heat_model.example.assign(cask_id="K")
    bare = cask_totals(heat_model, fuel.assign(cell_limit_W=450), 900).iloc[0]
    assert not bare["meets_limit"] and bare["wait_years"] > 0 and "cell_limit_W" in bare["note"]
    with_insert = cask_totals(heat_model, fuel.assign(insert_heat_W=20)).iloc[0]
    assert with_insert["decay_heat_W"] - bare["decay_heat_W"] == pytest.approx(20, abs=1)
    with pytest.raises(InputError, match="cask_id"):
        cask_totals(heat_model, pd.concat([fuel, fuel.assign(cask_id=None)]))


def test_the_page_holds_the_plan_its_inputs_and_what_was_assumed(model, tmp_path):
    pool = pool_of(5).assign(assembly_id=["<script>", *"bcde"])
    pool.to_csv(file := tmp_path / "pool.csv", index=False)
    plan = plan_loading(
        model, file, casks_of(1, 9000, (4, 1500)), extrapolate=True, report=tmp_path
    )
    page = (tmp_path / "load.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "<script>" not in page
    for words in (
        file_md5(file),
        "Specific power",
        "R-hat",
        "every cell is filled",
        "correlate by 0.2",
    ):
        assert words in page
    assert all(f"{bound:,.1f}" in page for bound in plan[EXTRAPOLATED])
    (tmp_path / "cask.html").write_text("mine")
    with pytest.raises(InputError, match="did not make"):
        cask_totals(model, plan, report=tmp_path)
    cask_totals(model, plan, 100, report=tmp_path / "new")
    assert "1 cannot be judged" in (tmp_path / "new" / "cask.html").read_text(encoding="utf-8")
