"""The page from which a reviewer checks a cask's loading."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afterheat.bias.pool import Pool
from afterheat.core.files import file_md5
from afterheat.core.messages import say
from afterheat.core.outputs import OutputFolder
from afterheat.core.study.result import fingerprint
from afterheat.depletion.records import Table

# The depletion model's inputs that have a default, in words.
_DEFAULTS = {
    "lattice": "Lattice",
    "specific_power_W_gU": "Specific power (W/gU)",
    "outage_days": "Outages in all (days)",
    "fuel_temperature_K": "Fuel temperature (K)",
    "boron_ppm": "Boron (ppm)",
    "void_fraction": "Void fraction",
    "pellet_diameter_mm": "Pellet diameter (mm)",
    "rod_diameter_mm": "Rod diameter (mm)",
    "pitch_mm": "Pitch (mm)",
    "fuel_density_g_cm3": "Fuel density (g/cm³)",
    "cobalt_g_tU": "Cobalt in the hardware (g/tU)",
    "burnup_spread": "Relative spread of burnup along the assembly",
}
_UNSAID = {
    "history": ("Cycles", "equal ones"),
    "gadolinia": ("Gadolinia", "none"),
    "blanket": ("Axial blankets", "none"),
    "plutonium_vector": ("Plutonium vector", "reactor grade"),
}


@dataclass(frozen=True)
class Review:
    """What a command was given, and the folder for its page. Without a folder it does nothing."""

    command: str
    folder: Path | str | None
    model: Mapping[str, str]  # its name and version
    inputs: Mapping[str, Table | None]
    options: Mapping[str, Any]

    @property
    def _output(self) -> OutputFolder:
        return OutputFolder(Path(self.folder or ""), names=(f"{self.command}.html",))

    def reserved(self) -> AbstractContextManager[None]:
        """Wrap the work in this, to refuse at once a page that is not Afterheat's to replace."""
        return self._output.reserved() if self.folder else nullcontext()

    def write(
        self,
        pool: Pool,
        totals: pd.DataFrame | None,
        cells: pd.DataFrame | None,
        staying: pd.DataFrame | None = None,
        summary: str = "",
    ) -> None:
        """`totals` and `cells` are those of `casks.judge`."""
        if not self.folder:
            return
        from afterheat.core.results.report import render

        tables: dict[str, Any] = dict.fromkeys(("casks", "cells", "staying"))
        if totals is not None and cells is not None:
            summary = summary or _verdict(totals)
            tables |= {"casks": _casks(totals, cells), "cells": _cells(cells)}
        if staying is not None and len(staying):
            tables["staying"] = _staying(staying)
        given = {role: table for role, table in self.inputs.items() if table is not None}
        page = render(
            "review.html",
            "afterheat.bias",
            title="Loading plan" if self.command == "load" else "Casks' heat",
            summary=summary,
            model=pool.model,
            outside=0 if totals is None else int((~totals["in_domain"]).sum()),
            extrapolate=self.options["extrapolate"],
            burnup_pct=100 * np.median(pool.model.scope.similarity.benchmarks.burnup_sd),
            defaults=_defaults(pool),
            about=self._about_model(pool),
            inputs=dict(_named_hash(role, table) for role, table in given.items()),
            options={
                name: value for name, value in self.options.items() if value not in (None, {})
            },
            **tables,
        )
        with self._output.replacing() as fresh:
            (fresh / self._output.names[0]).write_text(page, encoding="utf-8")
        say(f"Page for review: {self._output.path / self._output.names[0]}")

    def _about_model(self, pool: Pool) -> dict[str, Any]:
        model = pool.model
        sampler = "not recorded"
        if found := model.convergence:
            sampler = f"R-hat {found.r_hat:.3f}, effective sample size {found.effective_draws:,.0f}"
        return dict(self.model) | {
            "Hash of the posterior": fingerprint(model.posterior.coefficients),
            "Code": "Afterheat's depletion model" if model.scope.quantity.own_code else "your own",
            "Assemblies measured": len(model.names),
            "Sampler": sampler,
            "Afterheat's release": version("afterheat"),
        }


def _named_hash(role: str, table: Table) -> tuple[str, str]:
    if isinstance(table, pd.DataFrame):
        return f"{role}: a data frame", fingerprint(table, table.columns.astype("str"))
    return f"{role}: {table}", file_md5(Path(table))


def _verdict(totals: pd.DataFrame) -> str:
    if "meets_limit" not in totals:
        return f"{len(totals)} cask(s). No limit was given."
    meets = totals["meets_limit"]
    return (
        f"Of {len(totals)} cask(s), {meets.sum()} meet their limits, {(~meets).sum()} do not, and "
        f"{meets.isna().sum()} cannot be judged."
    )


def _shown(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Numbers to a tenth, dates as days, and no column that is empty."""
    frame = pd.DataFrame(columns)
    for name, values in frame.items():
        if pd.api.types.is_datetime64_any_dtype(values):
            frame[name] = values.dt.strftime("%Y-%m-%d")
        elif pd.api.types.is_float_dtype(values):
            digits = 1 if "(W)" in str(name) else 2
            frame[name] = values.map(f"{{:,.{digits}f}}".format, na_action="ignore")
    frame = frame.astype(object).fillna("")
    return frame.loc[:, (frame != "").any()]


def _casks(totals: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    every = totals.reindex(columns=["limit_W", "meets_limit", "wait_years"])
    bound, dates = totals["decay_heat_extrapolated_bound_W"], cells.groupby("cask_id").first()
    return _shown(
        {
            "Cask": totals["cask_id"],
            "Date": dates["loading_date"].reindex(totals["cask_id"]).to_numpy(),
            "Assemblies": totals["assemblies"],
            "Heat (W)": totals["decay_heat_W"],
            "Bound (W)": bound,
            "Kind of bound": np.where(totals["in_domain"], "in the area", "extrapolated"),
            "Limit (W)": every["limit_W"],
            "Left under the limit (%)": 100 * (1 - bound / every["limit_W"]),
            "Meets it": every["meets_limit"].map({True: "yes", False: "no"}),
            "Wait (years)": every["wait_years"].where(every["wait_years"] > 0),
            "Note": totals["note"],
        }
    )


def _cells(cells: pd.DataFrame) -> pd.DataFrame:
    return _shown(
        {
            "Cask": cells["cask_id"],
            "Zone": cells["zone"],
            "Assembly": cells["assembly"],
            "Cooling (years)": cells["cooling_years"],
            "Heat (W)": cells["decay_heat_W"],
            "Bound (W)": cells["bound_W"],
            "Cell's limit (W)": cells["cell_limit_W"],
            "Left under the limit (%)": 100 * (1 - cells["bound_W"] / cells["cell_limit_W"]),
            "Outside the area, or in doubt": cells["note"],
        }
    )


def _staying(staying: pd.DataFrame) -> pd.DataFrame:
    return _shown(
        {
            "Assembly": staying["assembly"],
            "Bound (W)": staying["bound_W"],
            "Why it stays": staying["stays_because"],
            "Wait (years)": staying["wait_years"],
            "Earliest date": staying.get("earliest_date", ""),
            "Note": staying["note"],
        }
    )


def _defaults(pool: Pool) -> pd.DataFrame:
    """Every input that some row left to a default, with the values that it was given."""
    fuel, unsaid, rows = pool.records.fuel, pool.records.unsaid, []
    blank = pool.table.reindex(columns=list(_DEFAULTS)).isna()
    blank["lattice"], blank["specific_power_W_gU"] = unsaid["lattice"], unsaid["power"]
    blank["outage_days"] = unsaid["outages"]
    for column, kind in (("boron_ppm", "PWR"), ("void_fraction", "BWR")):
        blank[column] = unsaid["moderation"] & (fuel["reactor_type"] == kind)
    for column, label in _DEFAULTS.items():
        if len(values := fuel.loc[blank[column], column].dropna()):
            if column == "lattice":
                value = ", ".join(values.unique())
            else:
                value = " to ".join(dict.fromkeys(f"{v:.4g}" for v in (values.min(), values.max())))
            rows.append((label, value, len(values)))
    rows += [(*words, unsaid[name].sum()) for name, words in _UNSAID.items() if unsaid[name].any()]
    inserts = pool.table.reindex(columns=["insert", "insert_heat_W"]).notna()
    for value, its in (
        ("none", ~inserts.any(axis=1)),
        ("typical", inserts.eval("insert > insert_heat_W")),
    ):
        rows += [("Heat of an insert", value, its.sum())] * bool(its.any())
    return pd.DataFrame(rows, columns=["Input", "Assumed", "Assemblies"])
