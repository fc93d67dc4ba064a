"""Speed and memory."""

import shutil
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from afterheat.core.files import read_json
from afterheat.core.models import load_model, predict_table, save_model
from afterheat.surrogate.data import LATTICE, REACTOR_TYPE
from benchmarks.harness import check, command_cost, timed
from benchmarks.surrogate.defaults import default_job, default_model
from benchmarks.surrogate.tables import simulated_table

_RUN = [sys.executable, "-m", "afterheat", "run", "surrogate"]
_UQ = """
from pathlib import Path
from afterheat.core.models import load_model
from afterheat import surrogate, write_table
write_table(surrogate.uq(load_model(Path("model")), "inventory.csv"), Path("uncertainty.csv"))
"""


def throughput(folder: Path) -> pd.DataFrame:
    """Checked rows in, every output with its interval out; then `uq` from file to file."""
    rng, rows = np.random.default_rng(0), 200_000
    table = pd.DataFrame({"reactor_type": REACTOR_TYPE, "lattice": LATTICE}, range(rows))
    spans = {"enrichment_wt_pct": (2, 4.8), "burnup_MWd_kgU": (15, 58), "cooling_years": (2, 60)}
    table = table.assign(**{name: rng.uniform(*span, rows) for name, span in spans.items()})
    checks = []
    with TemporaryDirectory() as scratch:
        save_model(default_model(), "surrogate", Path(scratch, "model"))
        model = load_model(Path(scratch, "model"))
        for name, frame in (("29", table), ("53", table.drop(columns="cooling_years"))):
            seconds = np.median([timed(partial(predict_table, model, frame))[1] for _ in range(5)])
            checks.append(
                check(
                    f"rows a second, {name} outputs", rows / seconds, low=200_000, admitted=50_000
                )
            )
        table[:10_000].assign(uranium_kg=450).to_csv(Path(scratch, "inventory.csv"), index=False)
        seconds, gigabytes = command_cost(sys.executable, "-c", _UQ, cwd=Path(scratch))
    checks.append(check("uq of 10,000 assemblies: seconds", seconds, high=120))
    checks.append(check("uq of 10,000 assemblies: GB", gigabytes, high=2))
    return pd.DataFrame(checks)


def large_table(folder: Path) -> pd.DataFrame:
    """The whole command on 20,000 rows of five inputs and four stepped outputs."""
    table = pd.DataFrame(np.hstack(simulated_table("stepped", 20_000, 0)), columns=[*"abcdewxyz"])
    columns = ["--set=surrogate.inputs=[a,b,c,d,e]", "--set=surrogate.outputs=[w,x,y,z]"]
    with TemporaryDirectory() as scratch:
        table.to_csv(Path(scratch, "table.csv"), index=False)
        seconds, gigabytes = command_cost(*_RUN, "--data=table.csv", *columns, cwd=Path(scratch))
    return pd.DataFrame([check("20,000 rows: seconds", seconds, high=300), check("GB", gigabytes)])


def default_study(folder: Path) -> pd.DataFrame:
    """The whole command, in a new workspace that holds only the data stage's output."""
    with TemporaryDirectory() as scratch:
        shutil.copytree(default_job().default_data(), Path(scratch, "data/surrogate"))
        seconds, _ = command_cost(*_RUN, "--name=timed", cwd=Path(scratch))
        report = Path(scratch, "reports/timed")
        figures = read_json(report / "metrics.json") | read_json(report / "timings.json")
        shutil.copy(report / "learning_curve.csv", folder)
    return pd.DataFrame(
        [
            check("default study: seconds", seconds, high=120),
            check("coverage", figures.pop("coverage"), 0.92, 0.98),
            check("domain_acceptance", figures.pop("domain_acceptance"), low=0.9),
            check("domain_rejection", figures.pop("domain_rejection"), low=0.95),
            *(check(name, value) for name, value in figures.items()),
        ]
    )
