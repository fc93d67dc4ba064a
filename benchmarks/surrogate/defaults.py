"""The default settings, data and model, as the cases share them."""

from functools import cache

import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.parallel import using_workers
from afterheat.core.running.runner import new_job
from afterheat.core.settings import load_settings
from afterheat.core.study.job import Job
from afterheat.surrogate.assemblies import fit_deplete_surrogate
from afterheat.surrogate.data import DESIGNS_FILE, TRAINING_FILE
from afterheat.surrogate.default.emulator import Emulator, fit_emulator
from afterheat.surrogate.model import AssemblySurrogate
from afterheat.surrogate.settings import Settings


def default_job() -> Job[Settings]:
    return new_job("surrogate", load_settings("surrogate", Settings), seed=0)


def default_runs() -> pd.DataFrame:
    return pd.read_parquet(default_job().default_data() / TRAINING_FILE)


def emulate(x: FloatArray, y: FloatArray) -> Emulator:
    """In this process, so that its CPU clock sees all the work."""
    with using_workers(1):
        return fit_emulator(x, y, default_job().settings.emulator, seed=0)


@cache
def default_model() -> AssemblySurrogate:
    """What the default study registers."""
    runs = pd.read_parquet(default_job().default_data() / DESIGNS_FILE)
    return fit_deplete_surrogate(runs[~runs["held_out"]])
