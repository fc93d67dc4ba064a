"""Every public function that answers for a frame's rows does so on that frame's own index."""

import inspect

import pandas as pd
import pytest

import afterheat
from afterheat import bias, depletion, surrogate, viscosity
from afterheat.core.models import load_model
from scripts.api_page import public_names
from tests.stored.test_formats import STORED

FUEL = pd.DataFrame(
    {"assembly_id": [*"ABC"], "reactor_type": "PWR", "lattice": "17x17", "uranium_kg": 460.0}
    | {"enrichment_wt_pct": 3.3, "burnup_MWd_kgU": [36.0, 30.0, 33.0], "cooling_years": 18.0}
).assign(calculated_W=[430.0, 350.0, 390.0])
CASKS = pd.DataFrame(
    {"cask_id": ["K"], "zone": "all", "cells": 3, "cell_limit_W": 900, "limit_W": 2700}
)
GLASSES = pd.DataFrame(
    {"glass_id": [*"ABC"], "basis": "wt", "SiO2": [55, 60, 50], "B2O3": [15, 10, 20]}
    | {"Na2O": 20, "Al2O3": 10, "temperature_C": 1150}
)
FRIT = pd.DataFrame({"glass_id": ["frit"], "basis": "wt", "SiO2": 70, "B2O3": 10, "Na2O": 20})


def model(study):
    return load_model(max(STORED.glob(f"format_*/{study}")))


CALLS = {
    "afterheat.deplete": lambda: (FUEL, afterheat.deplete),
    "depletion.deplete": lambda: (FUEL, depletion.deplete),
    "afterheat.predict": lambda: (GLASSES, lambda f: afterheat.predict(model("viscosity"), f)),
    "bias.measure_next": lambda: (FUEL, lambda f: bias.measure_next(model("bias"), f, 3)),
    "bias.plan_loading": lambda: (
        FUEL,
        lambda f: bias.plan_loading(
            model("bias"), f, CASKS, extrapolate=True, allow_simulated=True
        ),
    ),
    "surrogate.uq": lambda: (FUEL, lambda f: surrogate.uq(model("surrogate"), f)),
    **{
        f"viscosity.{name}": lambda name=name, more=more: (
            GLASSES,
            lambda f: getattr(viscosity, name)(model("viscosity"), f, *more),
        )
        for name, more in {
            "curves": [[1100, 1200]],
            "oxide_effects": [["Na2O"]],
            "pouring_probability": [],
            "temperature_at": [[5.0]],
            "vft_coefficients": [],
            "waste_loading": [FRIT],
        }.items()
    },
}
# These answer with arrays, files, or rows of another kind, such as casks, days or new designs.
OTHERS = {
    *("afterheat.run", "afterheat.rerun", "afterheat.sweep", "afterheat.write_table"),
    *("depletion.estimate_heat", "depletion.pool_heat", "depletion.plot_pool_heat"),
    *("depletion.sample", "depletion.sample_heat", "bias.cask_totals", "bram.verify"),
    "depletion.k_infinity_by_step",
    *("surrogate.suggest", "viscosity.suggest", "leakage.leak_rate", "leakage.leak_test"),
}


def test_no_function_that_takes_a_frame_is_left_out():
    taking = {
        f"{package.rpartition('.')[2]}.{name}"
        for package, name, thing in public_names()
        if inspect.isfunction(thing)
        and any(
            "DataFrame" in str(p.annotation) for p in inspect.signature(thing).parameters.values()
        )
    }
    assert taking == CALLS.keys() | OTHERS


@pytest.mark.filterwarnings("ignore::afterheat.AfterheatWarning")
@pytest.mark.parametrize("index", [[2, 0, 1], ["x", "y", "z"]], ids=["shuffled", "text"])
@pytest.mark.parametrize("name", CALLS)
def test_each_answer_bears_its_own_rows_label(name, index):
    rows, call = CALLS[name]()
    frame = rows.set_axis(index)
    answer, key = call(frame), frame.columns[0]
    assert set(answer.index) == set(index)
    assert answer[key].tolist() == frame[key].loc[answer.index].tolist()
