"""Self-contained HTML pages: a study's report, and the index of them all."""

from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from math import isnan
from numbers import Integral, Real
from pathlib import Path
from textwrap import fill
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from afterheat.core.files import read_json, replacing
from afterheat.core.messages import warn
from afterheat.core.study.result import Result

REPORTS = Path("reports")
_RECORD_KEYS = {
    "study",
    "name",
    "answer",
    "origin",
    "settings",
    "inputs",
    "models",
    "methods",
    "trials",
}
ORIGINS = {
    "measured": "Measured data",
    "simulated": "Simulated data: checked on simulation only",
    "user": "Your data",
}


def write_report(
    path: Path, result: Result, record: Mapping[str, Any], figures: Mapping[int, Path]
) -> None:
    """A study's report. `figures` holds the PNG of each topic that has one, by position."""
    images = {number: b64encode(file.read_bytes()).decode() for number, file in figures.items()}
    page = render("report.html", result=result, record=record, images=images)
    path.write_text(page, encoding="utf-8")


def write_index() -> None:
    """One page with every report's answer, unless the user has a page of that name."""
    index = REPORTS / "index.html"
    if index.exists() and b"<footer>Made by Afterheat" not in index.read_bytes():
        warn(f"{index} was not made by Afterheat, so it is left as it is.")
        return
    with replacing(index) as page:
        page.write_text(render("summary.html", records=_records()), encoding="utf-8")


def summary() -> str:
    """Each report's answer, and where to read on.

    Returns
    -------
    str
        A paragraph for each report in the working folder.
    """
    if not (records := _records()):
        return "This folder has no reports yet. Start with `afterheat run STUDY`."
    answers = [
        f"{record['name']} ({ORIGINS[record['origin']]})\n"
        + fill(record["answer"], 100, initial_indent="  ", subsequent_indent="  ")
        for record in records
    ]
    return "\n\n".join([*answers, f"Reports: {REPORTS / 'index.html'}"])


def read_record(folder: Path) -> dict[str, Any] | None:
    """A folder's `run.json`, or None if it has none of Afterheat's."""
    with suppress(OSError, ValueError):
        record = read_json(folder / "run.json")
        if isinstance(record, dict) and record.keys() >= _RECORD_KEYS:
            return record if str(record["origin"]) in ORIGINS else None
    return None


def _records() -> list[dict[str, Any]]:
    return list(filter(None, map(read_record, sorted(REPORTS.glob("[!.]*")))))


def render(template: str, **values: Any) -> str:
    """One of the package's templates, with every value escaped."""
    environment = Environment(
        loader=PackageLoader("afterheat.core.results"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = _cell
    return environment.get_template(template).render(values, origins=ORIGINS)


def _cell(value: Any) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        if isnan(value):
            return ""
        return f"{float(value):,.0f}" if 1e4 <= abs(float(value)) < 1e9 else f"{float(value):.4g}"
    return "" if value is None else str(value)
