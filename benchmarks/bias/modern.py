"""Models of the public calorimetry, on fuel beyond it. The pools in `cases/` are made up."""

from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.bias import cask_totals, plan_loading, uncertainty
from afterheat.bias.applicability import Similarity
from afterheat.bias.benchmarks import Benchmarks, read_benchmarks
from afterheat.bias.model import Z_ONE_SIDED, DefaultModel
from afterheat.bias.settings import Settings
from afterheat.bias.study import scope_of
from afterheat.bias.uncertainty import Uncertainty
from afterheat.core.arrays import BoolArray
from afterheat.core.models import predict_table
from afterheat.core.reference import reference_file
from afterheat.core.settings import load_settings
from afterheat.depletion.calorimetry import REFERENCE, read_calorimetry
from afterheat.depletion.designs import DESIGNS, TYPICAL
from benchmarks.harness import check, timed

CASES = Path(__file__).with_name("cases")
BOUND = "decay_heat_extrapolated_bound_W"
CODES = {"Afterheat": "afterheat", "SCALE 5": "table"}
# Enrichment in wt% and burnup in MWd/kgU.
FUELS = [(1.2, 12), (2.1, 8), (2.1, 20), (2.5, 28), (3, 20), (3.2, 38), (4, 45), (5, 62)]


@cache
def _public(code: str) -> tuple[Settings, Benchmarks, Uncertainty]:
    settings = load_settings("bias", Settings, overrides=[f"bias.code={code}"])
    table = read_calorimetry(reference_file(REFERENCE)).drop(columns="reactor")
    benchmarks = read_benchmarks(table, None, settings)
    spread = uncertainty.from_depletion(benchmarks, None, settings.draws, settings.assumed, 0)
    return settings, benchmarks, spread


def _fitted(code: str, kept: BoolArray) -> DefaultModel:
    """The default, having seen nothing of the other rows."""
    settings, benchmarks, spread = _public(code)
    cases = benchmarks.cases[kept]
    similarity = Similarity.fit(
        cases, True, spread.factor[kept], spread.burnup_sd[kept], spread.applications
    )
    benchmarks, every = replace(benchmarks, cases=cases), np.ones(len(cases), bool)
    scope = scope_of(benchmarks, similarity, every, None, "measured", settings)
    return DefaultModel.fit(
        scope, cases, settings.hierarchical, settings.assumed.own_correlation, 0
    )


def extrapolation(folder: Path) -> pd.DataFrame:
    """The extrapolated bound on measurements beyond those that the model was trained on.

    A row holds if it is below the bound plus 1.645 times its assumed measurement uncertainty.
    """
    rows = []
    for name, code in CODES.items():
        benchmarks = _public(code)[1]
        cases = benchmarks.cases
        assemblies = cases.groupby("assembly")
        burnup, enrichment = (
            assemblies[column].transform("first") > assemblies[column].first().quantile(2 / 3)
            for column in ("burnup_MWd_kgU", "enrichment_wt_pct")
        )
        short = (cases["reactor_type"] == "PWR") & (cases["facility"] != "Clab")
        splits = {"high burnup": burnup, "high enrichment": enrichment, "short-cooled PWRs": short}
        for split, out in splits.items():
            model, unseen = _fitted(code, ~out.to_numpy()), cases[out]
            answer = model.predict(benchmarks.table.loc[unseen.index])
            noise = Z_ONE_SIDED * unseen["measurement_sd"]
            holds = (unseen["measured"] <= answer[BOUND] + noise).mean()
            more = {
                "rows": len(unseen),
                "in_area": answer["in_domain"].mean(),
                "without_noise": (unseen["measured"] <= answer[BOUND]).mean(),
                "median_margin_pct": 100 * (answer[BOUND] / unseen["measured"] - 1).median(),
            }
            rows.append(check(f"{name}, {split}: share under the bound", holds, low=0.95) | more)
    return pd.DataFrame(rows)


def _grid() -> pd.DataFrame:
    rows = [
        (kind, lattice, *fuel, years, power, TYPICAL[kind].heavy_metal_kg)
        for kind in DESIGNS
        for lattice, fuel, years, power in product(
            DESIGNS[kind], FUELS, (1, 2.5, 5, 8, 12, 20, 30, 100), (12, 25, 40)
        )
    ]
    columns = ["reactor_type", "lattice", "enrichment_wt_pct", "burnup_MWd_kgU", "cooling_years"]
    return pd.DataFrame(rows, columns=[*columns, "specific_power_W_gU", "uranium_kg"])


def modern_fuel(folder: Path) -> pd.DataFrame:
    """The built-in code's model on a modern pool, on a grid of fuel, and loading 38 casks."""
    facility, rows = _public("afterheat")[1].cases["facility"], []
    for name, kept in (("Clab", facility == "Clab"), ("all", facility.notna())):
        model = _fitted("afterheat", kept.to_numpy())
        pool, grid = (
            predict_table(model, fuel).assign(ratio=lambda t: t[BOUND] / t["calculated_W"])
            for fuel in (pd.read_csv(CASES / "modern_pool.csv"), _grid())
        )
        margin = 100 * (pool.groupby("reactor_type")["ratio"].median() - 1)
        rows += [
            check(f"{name}: modern assemblies with a bound", pool[BOUND].count(), low=200),
            check(f"{name}: of those, in the area", pool["in_domain"].sum()),
            check(f"{name}: median PWR margin, %", margin["PWR"], high=12),
            check(f"{name}: median BWR margin, %", margin["BWR"]),
            check(
                f"{name}: least bound over calculated", grid["ratio"].min(skipna=False), low=0.98
            ),
        ]
    files = CASES / "large_pool.csv", CASES / "large_casks.csv"
    plan, seconds = timed(lambda: plan_loading(model, *files, extrapolate=True, report=folder))
    totals = cask_totals(model, plan, 24_000, extrapolate=True)
    heat = totals["decay_heat_W"]
    rows += [
        check("assemblies loaded", plan["cask_id"].count(), low=1200),
        check("casks within their limits", totals["meets_limit"].sum(), low=38),
        check(
            "coefficient of variation of their heat, %", 100 * heat.std() / heat.mean(), high=0.3
        ),
        check("CPU seconds to plan", seconds, high=30),
    ]
    return pd.DataFrame(rows)
