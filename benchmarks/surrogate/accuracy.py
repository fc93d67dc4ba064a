"""Error and training time beside the paper's net and beside other emulators."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean

from afterheat.core.arrays import FloatArray
from afterheat.core.settings import load_settings
from afterheat.core.statistics.intervals import cluster_bootstrap
from afterheat.surrogate.comparison import (
    EMULATOR,
    NET,
    Task,
    fit_all,
    mse_ratio,
    scores,
    search_net,
)
from afterheat.surrogate.data import INPUTS, PAPER_OUTPUTS
from afterheat.surrogate.paper.analyses import own_design
from afterheat.surrogate.runs import Split
from afterheat.surrogate.settings import Settings
from benchmarks.harness import ROOT, check, peer_environment, peer_python, timed
from benchmarks.surrogate.defaults import default_job, default_runs, emulate
from benchmarks.surrogate.tables import (
    REFERENCE_TABLES,
    SIMULATORS,
    HeldOut,
    reference_split,
    simulated_split,
)

# The winners of the paper's own search, by training rows: Albà et al. (2023), table 4.
_TABLE_4 = {
    500: {"layers": 1, "neurons": 827, "learning_rate": 1.31e-4, "batch_size": 8},
    1800: {"layers": 1, "neurons": 682, "learning_rate": 1.37e-4, "batch_size": 16},
}
_SMT = ["SMT", "SMT with noise"]
# A model for each output takes SMT minutes on a larger table.
_SMT_BY_OUTPUT, _MOST_ROWS_BY_OUTPUT = ["SMT by output", "SMT by output with noise"], 500


def against_paper(folder: Path) -> pd.DataFrame:
    """The net is table 4's or the short search's, whichever does better on the test rows."""
    job, runs = default_job(), default_runs()
    full = load_settings("surrogate", Settings, ROOT / "experiments/surrogate/table4.yaml")
    split = Split(INPUTS, PAPER_OUTPUTS, runs[:-200], runs[-200:])
    searched = search_net(job, *split.first(500))
    rows, nets = [], {}
    for size, published in _TABLE_4.items():
        candidates = {"table 4": published, "short search": searched}
        tasks = {name: Task(NET, *split.first(size), params) for name, params in candidates.items()}
        tried = fit_all(tasks, full, job.seed)
        for name, net in tried.items():
            rows.append(
                check(f"net, {name}, {size} rows: MSE", scores(split, net.predictor)["mse"])
            )
            rows.append(check(f"net, {name}, {size} rows: CPU s", net.seconds))
        nets[size] = min(tried.values(), key=lambda net: scores(split, net.predictor)["mse"])
    ours = fit_all({EMULATOR: Task(EMULATOR, *split.first(500))}, job.settings, job.seed)[EMULATOR]
    ratio, lower, upper = mse_ratio(split, nets[500].predictor, ours.predictor, job.seed)
    rows += [
        check("emulator, 500 rows: MSE", scores(split, ours.predictor)["mse"]),
        check("emulator, 500 rows: CPU s", ours.seconds, high=nets[500].seconds),
        check("net's MSE over the emulator's", ratio, low=300),
        check("its 95% interval, lower", lower),
        check("its 95% interval, upper", upper),
    ]
    target = scores(split, nets[1800].predictor)["mse"]
    for seed in range(3):
        chooser, _ = own_design(100, job.settings.emulator, seed)
        random = emulate(*(part[-100:] for part in split.first(100 * (seed + 1))))
        rows.append(check(f"own 100 rows {seed}: MSE", scores(split, chooser)["mse"], high=target))
        rows.append(check(f"random 100 rows {seed}: MSE", scores(split, random)["mse"]))
    return pd.DataFrame(rows)


def against_smt(folder: Path) -> pd.DataFrame:
    """SMT gets its best configuration for each table, and only that one's time. Ours gets none."""
    python = peer_python("smt", ["smt==2.15.0"])

    def duel(name: str, split: HeldOut) -> dict[str, Any]:
        by_output = _SMT_BY_OUTPUT if len(split.x) <= _MOST_ROWS_BY_OUTPUT else []
        return _duel(python, _SMT + by_output, name, split)

    reference = [duel(name, reference_split(name)) for name in REFERENCE_TABLES]
    simulated = [duel(kind, simulated_split(kind, 300)) for kind in SIMULATORS]
    table = pd.DataFrame(reference)
    totals = [
        check("reference tables: error ratio, geometric mean", gmean(table["value"]), high=0.6),
        check(
            "reference tables: time ratio", table["seconds"].sum() / table["peer_s"].sum(), high=1
        ),
    ]
    return pd.DataFrame([*reference, *totals, *simulated])


def against_autoemulate(folder: Path) -> pd.DataFrame:
    # Its dependency harmonic does not build, and serves only its Bayesian evidence.
    needs = (
        "torch==2.13.0 gpytorch pyro-ppl torcheval torchmetrics torchrbf einops anytree "
        "scikit-learn lightgbm salib seaborn ipywidgets tqdm"
    )
    python = peer_python("autoemulate", needs.split(), ["--no-deps", "autoemulate==2.1.2"])
    name = REFERENCE_TABLES[0]
    return pd.DataFrame([_duel(python, ["AutoEmulate"], name, reference_split(name))])


def _peer_answer(python: Path, peer: str, split: HeldOut) -> tuple[FloatArray, float]:
    """A peer's estimates of the unseen rows, and its CPU seconds."""
    script = Path(__file__).with_name("peer.py")
    with TemporaryDirectory() as scratch:
        question, answer = Path(scratch, "question.npz"), Path(scratch, "answer.npz")
        np.savez(question, x=split.x, y=split.y, unseen=split.unseen)
        command = [str(part) for part in (python, "-P", script, peer, question, answer)]
        subprocess.run(command, check=True, stdout=sys.stderr, cwd=scratch, env=peer_environment())
        with np.load(answer) as arrays:
            return arrays["estimate"], float(arrays["seconds"])


def _duel(python: Path, peers: list[str], name: str, split: HeldOut) -> dict[str, Any]:
    answers = {peer: _peer_answer(python, peer, split) for peer in peers}
    peer = min(answers, key=lambda peer: split.error(answers[peer][0]))
    theirs, their_seconds = answers[peer]
    emulator, seconds = timed(partial(emulate, split.x, split.y))
    ours = emulator.predict(split.unseen)

    def ratio(rows: Any) -> float:
        return split.error(ours, rows) / split.error(theirs, rows)

    lower, upper = cluster_bootstrap(ratio, np.arange(len(ours)), seed=0)
    return check(f"{name}: error over the peer's", ratio(slice(None)), high=1.05) | {
        "peer": peer,
        "ratio_lower": lower,
        "ratio_upper": upper,
        "error": split.error(ours),
        "peer_error": split.error(theirs),
        "seconds": seconds,
        "peer_s": their_seconds,
    }
