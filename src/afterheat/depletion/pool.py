"""A pool's total decay heat against time, with its interval."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError, refuse, source_of
from afterheat.core.files import replacing
from afterheat.core.messages import warn
from afterheat.core.tables import ColumnMap
from afterheat.depletion.heat import Z_95, cool, estimate_from
from afterheat.depletion.limits import SHORTEST_COOLING_FOR_HEAT_YEARS
from afterheat.depletion.records import YEAR, Date, Records, Table, date_of, read_records
from afterheat.depletion.table import warn_of_gaps
from afterheat.depletion.uncertainty import TERMS

_HOUR = pd.Timedelta(hours=1) / YEAR
_DAYS = np.array([0, 0.25, 1, 2, 4, 7, 14, 30, 60, 90, 180]) / 365.25
_YEARS = np.r_[_DAYS, 1, 1.5, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100]
_MOST_HEATS = 20_000_000


def pool_heat(
    assemblies: Table,
    cycles: Table | None = None,
    *,
    on: Date = None,
    years: ArrayLike | None = None,
    evaluation: str = "ENDF/B",
    direct: bool = False,
    columns: ColumnMap = None,
) -> pd.DataFrame:
    """The total decay heat of a table's assemblies against time, with its 95% interval.

    Errors that assemblies share, such as those of nuclear data, do not average out in the total.
    An assembly joins the pool at its discharge, and in its first hour has its heat of one hour.

    Parameters
    ----------
    assemblies, cycles, evaluation, direct, columns
        As for `deplete`. Each assembly has one row, with its mass.
    on : date, optional
        Where time starts. Without it, time starts at the table's `cooling_years`.
    years
        Times after that start. By default they run from 0 to 100, with more after each later
        discharge.

    Returns
    -------
    pandas.DataFrame
        A row for each time: `years_later`, its `date` if `on` is given, `decay_heat_W` with
        `_lower` and `_upper`, the `assemblies` that it sums, and `assemblies_left_out`, which
        could not be calculated and are missing from the total.
    """
    records = read_records(assemblies, cycles, on, columns, discharges="any")
    table, faults = records.table, records.faults
    if "assembly_id" in table:
        twice = table["assembly_id"].duplicated() & table["assembly_id"].notna()
        refuse(table, twice, "assembly_id", "stands twice, and a total must count it once")
    weightless = records.fuel["heavy_metal_kg"].isna()
    faults.add(weightless, "uranium_kg", "is needed for a total in watts", mistake=False)
    faults.refuse_if_hopeless()

    start = records.fuel["cooling_years"].to_numpy()
    later = _times(start[faults.sound]) if years is None else np.ravel(years).astype(float)
    if not (later.size and (later >= 0).all()):
        raise InputError("The years of a total count from its start: give one or more, from 0 up.")
    if len(table) * len(later) > _MOST_HEATS:
        raise InputError(
            f"{len(table):,} assemblies at {len(later):,} times are more than the {_MOST_HEATS:,} "
            "heats allowed. Ask for fewer times."
        )
    ages = start[:, None] + later
    present = faults.sound[:, None] & (ages > -_HOUR / 60)
    ages = np.maximum(ages, SHORTEST_COOLING_FOR_HEAT_YEARS)
    results = cool(records, ages, evaluation, direct)
    totals = [
        _total(records, ages[:, at], results[:, at], present[:, at]) for at in range(len(later))
    ]
    watts, sd = np.transpose(totals)

    warn_of_gaps(records, cycles is not None)
    if missing := int((~faults.sound).sum()):
        warn(f"The total is too low: it leaves out {missing} row(s) of {source_of(table)}.")
    result = pd.DataFrame({"years_later": later})
    if on is not None:
        hours = np.round(later / _HOUR).astype("timedelta64[h]")
        result["date"] = date_of(on).to_datetime64().astype("datetime64[s]") + hours
    return result.assign(
        decay_heat_W=watts,
        decay_heat_W_lower=watts * np.exp(-Z_95 * sd),
        decay_heat_W_upper=watts * np.exp(Z_95 * sd),
        assemblies=present.sum(0),
        assemblies_left_out=missing,
    )


def _times(ages: FloatArray) -> FloatArray:
    """The usual times, and more around each discharge to come, so that no peak falls between."""
    arrivals = -np.unique(ages[ages < 0])
    around = arrivals[:, None] + np.r_[-_HOUR, _DAYS[::2]]
    return np.unique(np.r_[_YEARS, around[around > 0]])


def _total(
    records: Records, ages: FloatArray, results: FloatArray, present: np.ndarray
) -> tuple[float, float]:
    """The watts at one time, and the standard deviation of their logarithm."""
    heat = estimate_from(records, ages, results)
    watts = heat.heat_W[present]
    moves = watts[:, None] * heat.loadings[present] / watts.sum()
    shared = np.array([term.shared for term in TERMS])
    variance = shared @ moves.sum(0) ** 2 + (1 - shared) @ (moves**2).sum(0)
    return watts.sum(), np.sqrt(variance)


def plot_pool_heat(total: pd.DataFrame, path: Path | str) -> None:
    """Draw a pool's total heat against time.

    Parameters
    ----------
    total
        From `pool_heat`.
    path
        A .png, .svg or .pdf file.
    """
    from afterheat.core.study.plots import new_figure

    days = total["years_later"] * 365.25
    best, lower, upper = (total[f"decay_heat_W{end}"] / 1000 for end in ("", "_lower", "_upper"))
    figure, axes = new_figure(size=(8, 4.5))
    axes.plot(days, best, marker=".", label="Best estimate")
    axes.fill_between(days, lower, upper, alpha=0.25, linewidth=0, label="95% interval")
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    marks = {"0": 0, "1 day": 1, "1 week": 7, "1 month": 30.44, "1 year": 365.25}
    marks |= {f"{10**n:,} years": 365.25 * 10**n for n in range(1, 6)}
    axes.set_xticks(list(marks.values()), list(marks))
    axes.minorticks_off()
    start = "the table's cooling times"
    if "date" in total:
        first = total.iloc[0]
        start = f"{(first['date'] - first['years_later'] * YEAR).round('h'):%Y-%m-%d}"
    title = f"Decay heat of {total['assemblies'].max():,} assemblies"
    if missing := total["assemblies_left_out"].max():
        title += f", without {missing:,} that could not be calculated"
    axes.set(title=title, xlabel=f"Time after {start}", ylabel="Total heat, kW")
    axes.set(xlim=(0, max(days.max(), 1)), ylim=(0, None))
    axes.legend()
    with replacing(Path(path)) as fresh:
        figure.savefig(fresh, format=figure_format(path), dpi=150)


def figure_format(path: Path | str) -> str:
    """The format that a figure's file name asks for."""
    ending = Path(path).suffix.lower().removeprefix(".")
    if ending not in ("png", "svg", "pdf"):
        raise InputError(f"{path}: a figure's name must end in .png, .svg or .pdf.")
    return ending
