"""`python -m benchmarks bench|validate [TOPIC [CASE]]`: run cases, and log them to MLflow."""

import logging
import shutil
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.files import folder_md5, json_md5
from afterheat.core.messages import LOGGER, say
from afterheat.core.reference import MissingReference
from afterheat.core.settings import load_params
from afterheat.core.study.contract import study_names
from afterheat.core.tables import write_table
from afterheat.core.tracking.runs import open_run
from afterheat.core.tracking.store import open_store
from afterheat.core.workspace import PACKAGE
from benchmarks.harness import ROOT

TOPICS = ("depletion", *study_names(), "interfaces")
_FOLDERS = {"bench": Path("reports/bench"), "validate": Path("reports/validation")}


def run_case(mode: str, topic: str, case: Callable[[Path], pd.DataFrame]) -> pd.DataFrame:
    """The case's table. A benchmark that the same code and settings began is resumed."""
    folder = (_FOLDERS[mode] / topic / case.__name__).resolve()
    code = [PACKAGE / "core", PACKAGE / "depletion", PACKAGE / topic, ROOT / "benchmarks" / topic]
    key = folder / f".{json_md5([load_params().get(topic), *map(folder_md5, code)])}"
    if mode == "validate" or not key.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        key.touch()
    if (folder / "table.csv").exists():
        return pd.read_csv(folder / "table.csv")
    table = case(folder)
    write_table(table, folder / "table.csv")
    with open_store() as client, open_run(client, mode, f"{topic} {case.__name__}") as run:
        run.log(dict(zip(table["check"], table["value"], strict=True)) if "check" in table else {})
        run.log_files(folder)
    return table


def main(mode: str, topic: str | None = None, only: str | None = None) -> int:
    if topic and topic not in TOPICS:
        raise InputError(f"There is no benchmark {topic}. Choose from {', '.join(TOPICS)}.")
    misses = []
    for each in [topic] if topic else TOPICS:
        for case in getattr(import_module(f"benchmarks.{each}"), mode.upper()):
            if only not in (None, case.__name__):
                continue
            say(f"\n== {each}: {case.__name__}")
            try:
                table = run_case(mode, each, case)
            except MissingReference as reason:
                say(f"Skipped: {reason}.")
                misses.append(f"{each}: {case.__name__} could not run")
                continue
            print(table.to_string(index=False, na_rep="", float_format="{:.4g}".format), flush=True)
            if "passed" in table:
                misses += [f"{each}: {name}" for name in table["check"][table["passed"].eq(False)]]
    for miss in misses:
        say(f"Missed: {miss}")
    return int(bool(misses))


if __name__ == "__main__":
    LOGGER.addHandler(logging.StreamHandler())
    LOGGER.setLevel(logging.INFO)
    LOGGER.propagate = False
    try:
        sys.exit(main(*sys.argv[1:]))
    except InputError as error:
        sys.exit(str(error))
