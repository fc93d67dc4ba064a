"""Each model and command on one row, the usual size, and ten times that."""

import time
import urllib.request
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from afterheat.core.running.prediction import predict
from afterheat.core.tracking.registry import open_model
from benchmarks.harness import Cost, command_cost, resumable
from benchmarks.interfaces import inputs
from benchmarks.servers import background, free_port

# Sizes are rows, or days of a log.
_MODELS = {
    "bias": (inputs.assemblies, (1, 100, 1000)),
    "surrogate": (inputs.pwr_assemblies, (1, 1000, 10_000)),
    "bram": (inputs.graphite_batches, (1, 1000, 10_000)),
    "viscosity": (inputs.glasses, (1, 10_000, 100_000)),
    "leakage": (inputs.log, (1, 365, 3650)),
}
_COMMANDS = {
    "deplete": (inputs.assemblies, (1, 100, 1000)),
    "uq surrogate": (inputs.pwr_assemblies, (1, 1000, 10_000)),
    "leak-rate": (inputs.log, (1, 365, 3650)),
    "measure-next bias": (inputs.assemblies, (1, 100, 1000)),
}


def predictions(folder: Path) -> pd.DataFrame:
    """Seconds through a loaded model, the command line and a served model."""
    return pd.concat(
        resumable(folder / f"{name}.parquet", partial(_predictions, name, folder))
        for name in _MODELS
    )


def _predictions(name: str, folder: Path) -> pd.DataFrame:
    (make, sizes), model, port, rows = _MODELS[name], open_model(name), free_port(), []
    serve = ["-m", f"models:/{name}@champion", "--port", port, "--env-manager", "local"]
    with background("mlflow", "models", "serve", *serve, port=port):
        for warming_up in (partial(predict, model), partial(_ask, port)):
            warming_up(make(1))
        for size in sizes:
            table = make(size)
            cost = _cost_on(table, folder, "predict", name)
            rows.append(
                {
                    "model": name,
                    "size": size,
                    "python_s": _seconds(partial(predict, model, table)),
                    "served_s": _seconds(partial(_ask, port, table)),
                    "cli_s": cost.seconds,
                    "cli_GB": cost.gigabytes,
                }
            )
    return pd.DataFrame(rows)


def commands(folder: Path) -> pd.DataFrame:
    """Seconds and memory of the other commands."""
    rows: list[dict[str, Any]] = [
        {"command": "--help", **command_cost("afterheat", "--help")._asdict()}
    ]
    for command, (make, sizes) in _COMMANDS.items():
        for size in sizes:
            cost = _cost_on(make(size), folder, *command.split())
            rows.append({"command": command, "size": size, **cost._asdict()})
    for size in (1, 20, 200):
        cost = command_cost("afterheat", "suggest", "surrogate", "--rows", size)
        rows.append({"command": "suggest surrogate", "size": size, **cost._asdict()})
    return pd.DataFrame(rows)


def _cost_on(table: pd.DataFrame, folder: Path, *command: str) -> Cost:
    table.to_csv(path := folder / ".input.csv", index=False)
    report = ["--report", folder / "leak-rate"] if "leak-rate" in command else []
    return command_cost("afterheat", *command, path, *report)


def _ask(port: int, table: pd.DataFrame) -> bytes:
    split = table.to_json(orient="split", index=False, date_format="iso")
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/invocations",
        f'{{"dataframe_split": {split}}}'.encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as reply:
        return bytes(reply.read())


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
