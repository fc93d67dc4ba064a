"""Self-contained HTML pages: a study's report, and the index of them all."""

from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from math import isnan
from numbers import Integral, Real
from pathlib import Path
from textwrap import fill
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from afterheat.core.files import read_json, replacing
from afterheat.core.messages import warn
from afterheat.core.study.result import Described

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
    path: Path, result: Described, record: Mapping[str, Any], figures: Mapping[int, Path]
) -> None:
    """A study's report. `figures` holds the PNG of each topic that has one, by position."""
    images = {number: b64encode(file.read_bytes()).decode() for number, file in figures.items()}
    page = render("report.html", result=result, record=record, images=images)
    path.write_text(page, encoding="utf-8")


def sign_report(path: Path, about: Mapping[str, str], link: str) -> None:
    """Name the run in a report. A result folder's own copy names none, so that DVC can cache it."""
    signature = render("signature.html", about=about, link=link)
    page = path.read_text(encoding="utf-8").replace("<!-- run -->", signature)
    path.write_text(page, encoding="utf-8")


def report_name(record: Mapping[str, Any]) -> str:
    """The folder of a run's own report. That of its model's name holds the latest run's too."""
    return str(record.get("report", record["name"]))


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
        f"{record['report']} ({ORIGINS[record['origin']]})\n"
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
    found = {folder.name: read_record(folder) for folder in sorted(REPORTS.glob("[!.]*"))}
    return [
        record | {"report": name}
        for name, record in found.items()
        if record and name == report_name(record)
    ]


def render(template: str, package: str = __package__, **values: Any) -> str:
    """A page from a package's `templates` folder, with every value escaped.

    It may extend `page.html`, and import the macros of `parts.html`.
    """
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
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
