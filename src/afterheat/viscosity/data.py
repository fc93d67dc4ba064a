"""Measured viscosities: the SciGlass extract, and a user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray, IntArray
from afterheat.core.errors import InputError, refuse, source_of
from afterheat.core.statistics.held_out import group_folds
from afterheat.core.workspace import shipped
from afterheat.viscosity import schemas
from afterheat.viscosity.myega import KELVIN
from afterheat.viscosity.oxides import atom_fractions

MELT_RANGE_C = (900.0, 1300.0)
# With fewer, whole sources are too coarse a unit for folds within folds.
MIN_SOURCES = 10
OWN_GLASS = "own glass "
# More points add little to a curve of three parameters.
POINTS_PER_GLASS = 8


@dataclass(frozen=True)
class Measurements:
    """Glasses, and the points measured on them.

    `glasses` has `glass_id`, `source`, `group` (the unit that is held out whole), `own` (the
    user's) and `waste_like`. `fractions` has a row for each. `points` has `glass` (a position
    in `glasses`), `kelvin` and `measured` (log10 Pa·s), ordered by glass and temperature.
    """

    glasses: pd.DataFrame
    fractions: FloatArray
    points: pd.DataFrame

    def take(self, keep: BoolArray) -> "Measurements":
        """The marked glasses with their points, which keep their index."""
        points = self.points[keep[self.glass]]
        renumbered = points.assign(glass=(np.cumsum(keep) - 1)[points["glass"]])
        return Measurements(
            self.glasses[keep].reset_index(drop=True), self.fractions[keep], renumbered
        )

    def take_points(self, keep: BoolArray) -> "Measurements":
        """The marked points, and the glasses that have one."""
        thinned = Measurements(self.glasses, self.fractions, self.points[keep])
        return thinned.take(np.bincount(thinned.glass, minlength=len(self.glasses)) > 0)

    def joined(self, other: "Measurements") -> "Measurements":
        """These glasses, then the other's."""
        shifted = other.points.assign(glass=other.glass + len(self.glasses))
        return Measurements(
            pd.concat([self.glasses, other.glasses], ignore_index=True),
            np.vstack([self.fractions, other.fractions]),
            pd.concat([self.points, shifted]),
        )

    def without_twins_of(self, other: "Measurements") -> "Measurements":
        """Less every glass whose composition is also the other's.

        Standard glasses and patent families recur under many publications.
        """
        return self.take(~np.isin(composition_keys(self), composition_keys(other)))

    def by_point(self, column: str) -> np.ndarray:
        """A column of `glasses`, repeated for each point."""
        return self.glasses[column].to_numpy()[self.glass]

    @property
    def glass(self) -> IntArray:
        return self.points["glass"].to_numpy()

    @property
    def kelvin(self) -> FloatArray:
        return self.points["kelvin"].to_numpy()

    @property
    def measured(self) -> FloatArray:
        return self.points["measured"].to_numpy()

    @property
    def molten(self) -> BoolArray:
        """The points in a waste melter's range of temperature."""
        low, high = MELT_RANGE_C
        return (self.kelvin >= low + KELVIN) & (self.kelvin <= high + KELVIN)


@dataclass(frozen=True)
class Grid:
    """Points spread evenly along each glass's curve, (glasses, points); padding weighs zero."""

    kelvin: FloatArray
    measured: FloatArray
    weight: FloatArray

    @property
    def points(self) -> tuple[FloatArray, FloatArray]:
        """Kelvin and log10 Pa·s with NaN for the padding, as `Curves.anchored` takes them."""
        return self.kelvin, np.where(self.weight > 0, self.measured, np.nan)


def point_grid(data: Measurements) -> Grid:
    """The training points. A group weighs as the root of its size: its errors are shared."""
    count = np.bincount(data.glass)[:, None]
    used, slot = np.minimum(count, POINTS_PER_GLASS), np.arange(POINTS_PER_GLASS)
    along = np.rint(np.minimum(slot, used - 1) * (count - 1) / np.maximum(used - 1, 1))
    rows = np.cumsum(count)[:, None] - count + along.astype(int)
    group_size = data.glasses.groupby("group")["group"].transform("size").to_numpy()[:, None]
    weight = (slot < used) / used**0.75 / np.sqrt(group_size)
    return Grid(data.kelvin[rows], data.measured[rows], weight / weight.sum(axis=1).mean())


def deal_bags(data: Measurements, bags: int, seed: int) -> IntArray:
    """Each glass's bag. The user's groups are dealt apart, so that every bag gets its share."""
    bag = np.empty(len(data.glasses), dtype=np.int64)
    for _, groups in data.glasses.groupby("own")["group"]:
        bag[groups.index] = group_folds(groups, min(bags, groups.nunique()), seed)
    return bag


def composition_keys(data: Measurements) -> np.ndarray:
    """A number per glass, equal where every element agrees to 0.1 atom%."""
    rounded = pd.DataFrame(np.rint(1000 * data.fractions).astype(np.int16))
    return pd.util.hash_pandas_object(rounded, index=False).to_numpy()


def load_sciglass(record: Callable[[Path], Path] = Path) -> Measurements:
    """The shipped extract, grouped by first author and year. `record` is shown each file."""
    table = pd.read_csv(record(shipped("data/sciglass/glasses.csv.gz")), index_col="glass_id")
    points = pd.read_csv(record(shipped("data/sciglass/points.csv.gz")))
    oxides = table.drop(columns="source").fillna(0.0)
    glasses = table[["source"]].assign(
        group=table["source"], own=False, waste_like=_is_waste_like(oxides)
    )
    return Measurements(
        glasses.reset_index(),
        atom_fractions(oxides.to_numpy(), list(oxides), np.zeros(len(oxides), dtype=bool)),
        pd.DataFrame(
            {
                "glass": table.index.get_indexer(points["glass_id"]),
                "kelvin": points["temperature_C"] + KELVIN,
                "measured": points[schemas.LOG_VISCOSITY],
            }
        ),
    )


def sample_groups(data: Measurements, share: float, seed: int) -> Measurements:
    """The glasses of a random share of the groups."""
    groups = data.glasses["group"]
    chosen = groups.drop_duplicates().sample(frac=share, random_state=seed)
    return data.take(groups.isin(chosen).to_numpy())


def _is_waste_like(mol_pct: pd.DataFrame) -> pd.Series:
    """Alkali borosilicates of eight components or more."""
    alkali = mol_pct[["Li2O", "Na2O", "K2O"]].sum(axis=1)
    many = (mol_pct > 0).sum(axis=1) >= 8
    return mol_pct["SiO2"].between(30, 65) & (mol_pct["B2O3"] >= 3) & (alkali >= 5) & many


def own_measurements(table: pd.DataFrame) -> Measurements:
    """A checked `MEASUREMENTS` table. The points keep its row numbers as their index."""
    measured = schemas.log_viscosity_of(table)
    column = schemas.VISCOSITY if schemas.VISCOSITY in table else schemas.LOG_VISCOSITY
    cause = f"training needs a value in {schemas.VISCOSITY} or {schemas.LOG_VISCOSITY}"
    refuse(table, np.isnan(measured), column, cause)
    fractions, glass = schemas.distinct_glasses(table)
    points = pd.DataFrame(
        {"glass": glass, "kelvin": schemas.kelvin(table), "measured": measured}, table.index
    ).sort_values(["glass", "kelvin", "measured"])
    refuse(table, _rises(points).reindex(table.index), column, "ends a curve that rises with heat")
    # One viscosity throughout is sound only as a temperature per glass, an isokom.
    if np.ptp(measured) == 0 and points.groupby("glass")["kelvin"].nunique().max() > 1:
        raise InputError(f"{source_of(table)}, column {column}: every row has the same value.")

    names = table.reindex(columns=["glass_id", "source"]).astype("str")
    glasses = names.groupby(glass).first().assign(own=True, waste_like=False)
    data = Measurements(glasses, fractions, points)
    return Measurements(glasses.assign(group=_groups(data)), fractions, points)


def _rises(points: pd.DataFrame) -> pd.Series:
    """Marks a glass's hottest point if that is clearly more viscous than its coldest."""
    curves = points.groupby("glass")
    first = curves.transform("first")
    hottest = (curves.cumcount(ascending=False) == 0) & (points["kelvin"] > first["kelvin"] + 20)
    return hottest & (points["measured"] > first["measured"] + schemas.MAX_RISE_LOG10)


def _groups(data: Measurements) -> pd.Series:
    """The source where there are many, or else the glass: one id or one composition."""
    glasses = data.glasses
    if glasses["source"].notna().all() and glasses["source"].nunique() >= MIN_SOURCES:
        return "own source " + glasses["source"]
    composition = pd.Series(composition_keys(data)).rank(method="dense").astype(int)
    named = composition.groupby([glasses["source"].fillna(""), glasses["glass_id"]])
    return OWN_GLASS + named.transform("min").fillna(composition).astype(int).astype(str)
