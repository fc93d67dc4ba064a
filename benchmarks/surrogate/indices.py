"""The Sobol' indices of `afterheat uq`, beside a closed form and the depletion model's own."""

from math import pi
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.surrogate.data import ANALYSED, INPUTS, PAPER_OUTPUTS, SOBOL, analysis_plan, simulate
from afterheat.surrogate.model import TableSurrogate
from afterheat.surrogate.propagation import Propagation
from afterheat.surrogate.sampling import sobol_indices
from afterheat.surrogate.settings import Distribution
from benchmarks.harness import check
from benchmarks.surrogate.defaults import default_job, default_runs, emulate
from benchmarks.surrogate.tables import ishigami

_ORDERS = ["first_order", "total_order"]


def ishigami_indices(folder: Path) -> pd.DataFrame:
    """From an emulator of 200 random rows."""
    first, second, joint = (1 + 0.1 * pi**4 / 5) ** 2 / 2, 7**2 / 8, 0.1**2 * pi**8 * 8 / 225
    exact = np.array([[first, first + joint], [second, second], [0, joint]])
    exact /= first + second + joint
    names = ["x1", "x2", "x3"]
    uniform = dict.fromkeys(names, Distribution(kind="uniform", low=-pi, high=pi))
    settings = default_job().settings.uq.model_copy(update={"distributions": uniform})
    rows = []
    for seed in range(3):
        x = np.random.default_rng(seed).uniform(-pi, pi, (200, 3))
        model = TableSurrogate(emulate(x, ishigami(x)[:, None]), names, ["y"])
        found = Propagation(model, model.example, settings, seed).sobol()
        gap = np.abs(found[_ORDERS].to_numpy() - exact).max()
        rows.append(check(f"Ishigami, table {seed}: largest gap", gap, high=0.02))
    return pd.DataFrame(rows)


def depletion_indices(folder: Path) -> pd.DataFrame:
    """All 53 outputs at the paper's 128 samples, which the model and the simulator share."""
    settings = default_job().settings
    plan = analysis_plan(settings.data.model_copy(update={"sobol_samples": 128}), seed=0)
    spreads = dict.fromkeys(INPUTS, Distribution(relative_sd=settings.data.relative_sd))
    uncertainty = settings.uq.model_copy(update={"sobol_samples": 128, "distributions": spreads})
    runs = default_runs()[: settings.training_rows]
    emulator = emulate(runs[INPUTS].to_numpy(), runs[PAPER_OUTPUTS].to_numpy())
    model = TableSurrogate(emulator, INPUTS, PAPER_OUTPUTS)
    rows = []
    for assembly, values in ANALYSED.items():
        x = plan.loc[(plan["assembly"] == assembly) & (plan["analysis"] == SOBOL), INPUTS]
        own = sobol_indices(
            simulate(x.to_numpy())[PAPER_OUTPUTS].to_numpy(), INPUTS, PAPER_OUTPUTS, 0
        )
        nominal = pd.DataFrame([values], columns=INPUTS)
        found = Propagation(model, nominal, uncertainty, seed=0).sobol()
        gap = np.abs(found[_ORDERS].to_numpy() - own[_ORDERS].to_numpy()).max()
        rows.append(check(f"{assembly}: largest gap", gap, high=0.02))
    return pd.DataFrame(rows)
