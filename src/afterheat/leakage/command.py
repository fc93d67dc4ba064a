"""The work of `afterheat leak-rate`: files in; a table, a figure and messages out."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.files import replacing
from afterheat.core.messages import say
from afterheat.core.tables import read_table, write_table
from afterheat.leakage.monitor import analyse_in_turn, event_table, verdict
from afterheat.leakage.plots import log_figure
from afterheat.leakage.schemas import LOG
from afterheat.leakage.settings import Plant

_EVENTS_SAID = 20


def analyse_file(
    path: Path, plant: Plant, history: list[Path], columns: Mapping[str, str], folder: Path | None
) -> pd.DataFrame:
    """A log's days. Its events and verdict are said, and written with the figure to `folder`."""
    *earlier, log = (read_table(file, LOG, columns) for file in (*history, path))
    for file, table in zip(history, earlier, strict=True):
        if table.equals(log):
            raise InputError(f"--history {file} is the log itself, which would be counted twice.")
    if unused := [name for name in log.columns if LOG.column_for(name) is None]:
        say(f"Columns that are not used: {', '.join(unused)}.")
    analysis = analyse_in_turn([*earlier, log], plant)[-1]
    events = event_table(analysis)
    folder = folder or Path("reports", f"leak-rate-{path.stem}")
    write_table(events, folder / "events.csv")
    with replacing(folder / "leak_rate.png") as fresh:
        log_figure(analysis).savefig(fresh, format="png")
    for event in events.head(_EVENTS_SAID).to_dict("records"):
        say("Day {day}, {start:%Y-%m-%d %H:%M}, {kind}: {detail}".format_map(event))
    say(f"The figure and {len(events)} event(s) are in {folder}.")
    say(verdict(analysis))
    return analysis.days.reset_index()
