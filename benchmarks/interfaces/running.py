"""Whole studies: the pipeline, each way to start one, and a cluster."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import yaml

from afterheat.core.settings import load_params
from afterheat.core.study.contract import study_names
from afterheat.core.tracking.store import open_store
from benchmarks.harness import ROOT, check, command_cost
from benchmarks.interfaces import inputs
from benchmarks.servers import background, free_port

_STUDY_SECONDS = {"bias": 60, "surrogate": 120, "bram": 120, "viscosity": 180, "leakage": 60}


def pipeline(folder: Path) -> pd.DataFrame:
    """What `make run` does after its install, with nothing compiled or cached; then again."""
    with tempfile.TemporaryDirectory() as caches:
        cold = {"NUMBA_CACHE_DIR": caches, "PYTENSOR_FLAGS": f"base_compiledir={caches}"}
        first = command_cost("dvc", "repro", "--force", cwd=ROOT, **cold)
    rows = [
        check("all stages, seconds", first.seconds, high=360, admitted=520),
        check("all stages, GB", first.gigabytes, high=4),
        check("a second time, seconds", command_cost("dvc", "repro", cwd=ROOT).seconds, high=15),
    ]
    with open_store() as client:
        for study in study_names():
            experiment = client.get_experiment_by_name(study).experiment_id
            run = client.search_runs([experiment], f"run_name = '{study}'", max_results=1)[0]
            seconds = (run.info.end_time - run.info.start_time) / 1000
            rows.append(check(f"{study}, seconds", seconds, high=_STUDY_SECONDS[study]))
    return pd.DataFrame(rows)


def ways_in(folder: Path) -> pd.DataFrame:
    """The viscosity study on its smallest settings, where only the overheads differ."""
    bare = (
        "from afterheat.core.running.runner import new_job;"
        "from afterheat.core.settings import load_settings;"
        "from afterheat.viscosity import settings, study;"
        "study.run(new_job('viscosity', load_settings('viscosity', settings.Settings), 0))"
    )
    ways = {
        "untracked": ["python", "-c", bare],
        "Python, with a new store": [
            "python",
            "-c",
            "import afterheat; afterheat.run('viscosity')",
        ],
        "command line": ["afterheat", "run", "viscosity", "--set", "seed=1"],
        "mlflow run": [
            "mlflow",
            "run",
            ".",
            "-e",
            "viscosity",
            "-P",
            "seed=2",
            "--env-manager",
            "local",
        ],
        "dvc repro": ["dvc", "repro", "viscosity"],
    }
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(scratch)
        command_cost("afterheat", "init", workspace)
        quick = load_params(ROOT / "experiments/viscosity/quick.yaml")
        (workspace / "params.yaml").write_text(yaml.safe_dump(quick), encoding="utf-8")
        return pd.DataFrame(
            check(f"{way}, seconds", command_cost(*command, cwd=workspace).seconds)
            for way, command in ways.items()
        )


def dask_workers(folder: Path) -> pd.DataFrame:
    """30,000 assemblies through `afterheat deplete`, on one Dask worker and then on two."""
    for name, rows in ((".warm-up.csv", 4000), (".batch.csv", 30_000)):
        inputs.assemblies(rows).to_csv(folder / name, index=False)
    address, seconds = f"tcp://127.0.0.1:{(port := free_port())}", []
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    deplete = ["afterheat", "deplete", "--set", f"parallel.scheduler={address}"]
    worker = ["dask", "worker", address, "--nthreads", "1", "--no-nanny"]
    with ExitStack() as stack:
        stack.enter_context(background("dask", "scheduler", "--port", port, *loopback, port=port))
        for _ in range(2):
            stack.enter_context(background(*worker, *loopback))
            command_cost(*deplete, folder / ".warm-up.csv")
            seconds.append(command_cost(*deplete, folder / ".batch.csv").seconds)
    return pd.DataFrame(
        [
            check("one worker, seconds", seconds[0]),
            check("two workers, seconds", seconds[1]),
            check("speed-up", seconds[0] / seconds[1], low=1.7),
        ]
    )
