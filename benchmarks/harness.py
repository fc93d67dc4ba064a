"""What benchmark cases share: verdict rows, resumable steps and the peers' environment."""

import os
import subprocess
import sys
import time
import venv
from collections.abc import Callable
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pandas as pd
import psutil
from threadpoolctl import threadpool_limits

from afterheat.core.files import replacing

ROOT = Path(__file__).parents[1]
T = TypeVar("T")


def check(
    name: str,
    value: float,
    low: float | None = None,
    high: float | None = None,
    admitted: float | None = None,
) -> dict[str, Any]:
    """A row for a case's table: a figure, its target, and whether it is met.

    A miss fails the run. Where the benchmarks pages admit one, `admitted` is the worst value that
    still passes, so that the figure cannot slide further unnoticed.
    """
    least, most = -inf if low is None else low, inf if high is None else high
    also = least if admitted is None else admitted
    return {
        "check": name,
        "value": float(value),
        "low": low,
        "high": high,
        "met": bool(least <= value <= most),
        "admitted": admitted,
        "passed": bool(min(least, also) <= value <= max(most, also)),
    }


def resumable(path: Path, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """One step of a long case, kept in a Parquet file under the case's folder."""
    if not path.exists():
        table = compute()
        with replacing(path) as fresh:
            table.to_parquet(fresh)
    return pd.read_parquet(path)


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """The result and its CPU seconds on one thread, which other load hardly changes."""
    with threadpool_limits(1):
        start = time.process_time()
        return work(), time.process_time() - start


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def command_cost(*command: object, cwd: Path | None = None, **env: str) -> Cost:
    """A command's wall time, and the peak resident memory of all its processes together."""
    words, peak, start = [str(word) for word in command], 0, time.perf_counter()
    with psutil.Popen(words, cwd=cwd, env=environment(**env), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    return Cost(time.perf_counter() - start, peak / 1e9)


def environment(**changes: str) -> dict[str, str]:
    """The variables for a command of this installation."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return os.environ | {"PATH": path} | changes


def peer_environment() -> dict[str, str]:
    """One thread, as in `timed`: idle threads would be charged to a peer's CPU clock."""
    return os.environ | {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}


def peer_python(name: str, *installs: list[str]) -> Path:
    """The interpreter of a peer's own environment, made by one `pip install` for each list."""
    home = ROOT / ".venv-peers" / name
    python = home / "bin" / "python"
    if not (home / "ready").exists():
        venv.create(home, with_pip=True, clear=True)
        for requirements in installs:
            pip = [str(python), "-m", "pip", "install", "--quiet", *requirements]
            subprocess.run(pip, check=True, stdout=sys.stderr)
        (home / "ready").touch()
    return python
