"""The default run: its time, its calibration, and its model's speed beside GlassNet's."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.models import Model, load_model, predict_table, save_model
from afterheat.core.parallel import using_workers
from afterheat.core.running.runner import new_job
from afterheat.core.settings import load_settings
from afterheat.core.tables import write_table
from afterheat.core.workspace import shipped
from afterheat.viscosity import curves, study
from afterheat.viscosity.schemas import LOG_VISCOSITY
from afterheat.viscosity.settings import Settings
from benchmarks.harness import check, peer_environment, peer_python, timed

GLASSES = 50_000
_TIME_GLASSNET = """
import sys, time
import pandas as pd, torch
from glasspy.predict import GlassNet
torch.set_num_threads(1)
glasses, model = pd.read_csv(sys.argv[1]), GlassNet(st_models=[])
model.predict(glasses.head(10))
start = time.process_time()
model.predict(glasses)
print(len(glasses) / (time.process_time() - start))
"""


def default_run(folder: Path) -> pd.DataFrame:
    """Times are CPU seconds of one process. The report's tables are saved beside the result."""
    job = new_job("viscosity", load_settings("viscosity", Settings), seed=0)
    with using_workers(1):
        result, seconds = timed(lambda: study.run(job))
    for number, topic in enumerate(result.topics):
        if topic.table is not None:
            write_table(topic.table, folder / f"topic{number}.csv")
    save_model(result.model.model, "viscosity", folder / "model")
    model, oxides = load_model(folder / "model"), _distinct_glasses()
    table = oxides.assign(basis="mol", temperature_C=1150.0)
    anchored = table.assign(anchor_temperature_C=1100.0, anchor_viscosity_Pa_s=10.0)
    return pd.DataFrame(
        [
            check("CPU seconds", seconds, high=2 * 180),
            check("coverage over all silicates", result.metrics["all_points_coverage"], 0.92, 0.98),
            check("sources that are far off", result.metrics["outlying_sources"]),
            check("curves that rise, of 10,000", _rising(model, oxides.head(10_000)), high=0),
            check("in_domain acceptance", result.metrics["domain_acceptance"], low=0.90),
            check("in_domain rejection", result.metrics["domain_rejection"], low=0.95),
            check("glasses a second", _rate(model, table), low=50_000),
            check("glasses a second with an anchor", _rate(model, anchored)),
            check("GlassNet glasses a second", _glassnet_rate(oxides.head(10_000), folder)),
        ]
    )


def _rate(model: Model, table: pd.DataFrame) -> float:
    """Rows per CPU second, input checks included: the best of three."""
    return len(table) / min(timed(lambda: predict_table(model, table))[1] for _ in range(3))


def _rising(model: Model, oxides: pd.DataFrame) -> int:
    celsius = np.arange(300.0, 2001, 100)
    levels = curves(model, oxides.assign(basis="mol"), celsius)[LOG_VISCOSITY].to_numpy()
    return int((np.diff(levels.reshape(len(oxides), -1)) > 0).any(axis=1).sum())


def _distinct_glasses() -> pd.DataFrame:
    """SciGlass's glasses in their twenty commonest oxides, each perturbed so that none repeats."""
    oxides = pd.read_csv(shipped("data/sciglass/glasses.csv.gz")).iloc[:, 2:]
    common = oxides[oxides.count().nlargest(20).index].fillna(0.0)
    drawn = common.sample(GLASSES, replace=True, random_state=0).reset_index(drop=True)
    drawn *= np.random.default_rng(0).uniform(0.95, 1.05, drawn.shape)
    return 100 * drawn.div(drawn.sum(axis=1), axis=0)


def _glassnet_rate(oxides: pd.DataFrame, folder: Path) -> float:
    """GlassNet's quickest path: its network alone, with no forests and no curve fit."""
    # glasspy pins a scikit-learn that needs NumPy 1, and imports two packages that it omits.
    needs = ["numpy<2", "pandas<2.2", "scipy<1.14", "requests", "platformdirs"]
    python = peer_python("glasspy", ["torch==2.13.0"], ["glasspy==0.4.6", *needs])
    write_table(oxides, folder / "glasses.csv")
    command = [str(python), "-c", _TIME_GLASSNET, str(folder / "glasses.csv")]
    return float(subprocess.check_output(command, text=True, env=peer_environment()).split()[-1])
