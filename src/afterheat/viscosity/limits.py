"""A melter's limits on a glass, and the margin by which each must be met.

A property is uncertain through its model and through the feed's composition. Each oxide is moved by
its standard deviation in turn, and the changes are added in quadrature to the model's own error.
A limit may instead give either margin as a number; the two are then added, as PNNL adds them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import periodictable
from scipy.special import ndtri

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.errors import InputError, did_you_mean
from afterheat.core.models import predict_table
from afterheat.core.statistics.intervals import Z_95, interval_names
from afterheat.core.study.result import Model
from afterheat.viscosity import pnnl
from afterheat.viscosity.calibration import LEVELS
from afterheat.viscosity.model import ViscosityModel, opened
from afterheat.viscosity.myega import KELVIN, Curves
from afterheat.viscosity.oxides import (
    ELEMENTS,
    UNNAMED,
    atoms_per_gram,
    component_name,
    known_component,
    molar_mass,
)
from afterheat.viscosity.settings import LOGARITHMS, Limit, LoadingSettings

PNNL_PROPERTIES = {"pnnl_viscosity", "nepheline", *pnnl.MODELS} - {"viscosity"}
# The properties of a waste glass that an answer names if no limit checks them.
_CHECKS = {
    "viscosity": {"viscosity", "pnnl_viscosity"},
    "conductivity": {"conductivity"},
    "durability (PCT)": {"pct"},
    "toxicity (TCLP)": {"tclp"},
    "phosphate liquidus": {"liquidus_phosphate"},
    "zirconia liquidus": {"liquidus_zirconia"},
    "spinel": {"spinel"},
    "nepheline": {"nepheline"},
    "sulfate": {"sulfate"},
    "corrosion": {"k3_corrosion"},
}
_NORMAL_BOUNDS = ndtri((1 + LEVELS) / 2)


@dataclass(frozen=True)
class Feeds:
    """Feeds by mass, (feeds, components), and the glasses that they make. `Others` comes last."""

    components: list[str]
    masses: FloatArray
    retention: str

    @cached_property
    def per_gram(self) -> FloatArray:
        return atoms_per_gram([*self.components[:-1], UNNAMED])

    @cached_property
    def glass(self) -> FloatArray:
        """Mass fractions, after the melter's losses."""
        kept = self.masses * (pnnl.retention(self.per_gram) if self.retention == "hanford" else 1)
        return kept / kept.sum(axis=1, keepdims=True)

    @cached_property
    def atoms(self) -> FloatArray:
        """Moles of `ELEMENTS` in a gram of glass."""
        return self.glass @ self.per_gram

    @cached_property
    def feed_atoms(self) -> FloatArray:
        return self.masses @ self.per_gram / self.masses.sum(axis=1, keepdims=True)

    @cached_property
    def fractions(self) -> FloatArray:
        """The atom fractions of the named components, as the viscosity model takes them."""
        atoms = self.glass[:, :-1] @ self.per_gram[:-1]
        return atoms / atoms.sum(axis=1, keepdims=True)

    def fraction_of(self, oxide: str, before_retention: bool = False) -> FloatArray:
        """A component's mass fraction, with its element's other oxides restated as it."""
        atoms = self.feed_atoms if before_retention else self.atoms
        if oxide == "Ln2O3":
            return pnnl.fractions_of(atoms)[:, pnnl.NAMED.index(oxide)]
        per_gram = atoms_per_gram([oxide])[0]
        if np.count_nonzero(per_gram) == 1:
            element = int(per_gram.argmax())
            ferrous = atoms[:, ELEMENTS.index("Fe2")] * (oxide == "Fe2O3")
            return (atoms[:, element] + ferrous) / per_gram[element]
        masses = self.masses / self.masses.sum(1, keepdims=True) if before_retention else self.glass
        return masses @ (np.array(self.components) == oxide)


@dataclass(frozen=True)
class Assessment:
    """A limit's property for each feed, on the scale on which it is modelled.

    `slack` (feeds, ends) is the distance inside each end, less `margin`. `chance` is that of the
    end least likely to hold. It is worked out for a single feed, and is NaN if a margin was given.
    """

    value: FloatArray
    margin: FloatArray
    slack: FloatArray
    chance: FloatArray
    in_domain: BoolArray


class Limits:
    """The limits of some settings, ready to be set against feeds."""

    def __init__(
        self, model: ViscosityModel, settings: LoadingSettings, surrogates: Mapping[str, Model]
    ) -> None:
        self.model, self.settings, self.limits = model, settings, settings.limits
        names = {limit.model for limit in self.limits.values() if limit.model}
        self.surrogates = {name: opened(surrogates.get(name, name)) for name in names}
        self.properties: set[str] = {limit.property for limit in self.limits.values()}

    def not_checked(self) -> list[str]:
        return [name for name, properties in _CHECKS.items() if not properties & self.properties]

    def assess(self, components: list[str], masses: FloatArray) -> dict[str, Assessment]:
        """Each limit, by name, for each feed."""
        moved = np.eye(len(components))[masses.any(axis=0)] * self.settings.composition_relative_sd
        if all(limit.composition_margin is not None for limit in self.limits.values()):
            moved = moved[:0]
        # The feeds as they are, and then all of them with each oxide moved in turn.
        stack = np.concatenate([masses[None], masses * (1 + moved[:, None])])
        feeds = Feeds(components, stack.reshape(-1, len(components)), self.settings.retention)
        curves = (
            self.model.ensemble.curves(feeds.fractions) if "viscosity" in self.properties else None
        )
        return {
            name: self._assessed(limit, len(masses), *self._predicted(limit, feeds, curves))
            for name, limit in self.limits.items()
        }

    def _assessed(
        self, limit: Limit, count: int, values: FloatArray, bounds: FloatArray, known: BoolArray
    ) -> Assessment:
        values = values.reshape(-1, count)
        value, bounds = values[0], np.broadcast_to(bounds[:count], (count, len(LEVELS)))
        of_feed = np.linalg.norm(values[1:] - value, axis=0)[:, None] * _NORMAL_BOUNDS
        given = [m for m in (limit.model_margin, limit.composition_margin) if m is not None]
        both = np.hypot(
            bounds * (limit.model_margin is None), of_feed * (limit.composition_margin is None)
        )
        place = np.interp(2 * self.settings.confidence - 1, LEVELS, np.arange(len(LEVELS)))
        margin = sum(given) + both @ np.maximum(1 - np.abs(np.arange(len(LEVELS)) - place), 0)
        inside = np.column_stack([sign * (value - end) for sign, end in scaled_ends(limit)])
        chance = np.full(count, np.nan)
        if not given and count == 1:
            within = np.interp(abs(inside.min()), both[0] + 1e-12 * LEVELS, LEVELS)
            chance[0] = (1 + np.sign(inside.min()) * within) / 2
        return Assessment(value, margin, inside - margin[:, None], chance, known[:count])

    def _predicted(
        self, limit: Limit, feeds: Feeds, curves: Curves | None
    ) -> tuple[FloatArray, FloatArray, BoolArray]:
        """The property, the bounds on its model's error at `LEVELS`, and where that model holds."""
        kelvin = np.full(len(feeds.masses), (limit.temperature_C or np.nan) + KELVIN)
        if limit.property == "viscosity" and curves is not None:
            ensemble = self.model.ensemble
            centre, half = ensemble.interval(curves, kelvin)
            shapes, kind = ensemble.calibration.shapes(curves)
            known = curves.familiar & ensemble.domain.holds_point(kelvin, centre)
            return centre, half[:, None] * shapes[kind], known
        if limit.model:
            return _by_surrogate(self.surrogates[limit.model], limit, feeds)
        value, rmse = _published(limit, feeds, kelvin)
        return value, rmse * _NORMAL_BOUNDS[None], np.ones(len(value), dtype=bool)

    def below_threshold(self, limit: Limit, feeds: Feeds) -> FloatArray:
        """The mass fraction by which a liquidus limit does not apply, with the feed's margin."""
        oxide, threshold = pnnl.LIQUIDUS_FROM[limit.property]
        margin = ndtri(self.settings.confidence) * self.settings.composition_relative_sd
        richest = 1 + margin if limit.composition_margin is None else 1
        return threshold - richest * feeds.fraction_of(oxide)

    def ranges(self, feeds: Feeds) -> Iterator[tuple[str, FloatArray]]:
        """How far inside each end of PNNL's ranges the glasses lie, if its models are used."""
        if self.properties & PNNL_PROPERTIES:
            fractions = pnnl.ranged_fractions(feeds.atoms).T
            for name, (low, high), x in zip(pnnl.RANGED, pnnl.RANGES, fractions, strict=True):
                yield f"PNNL's range of {name} (high)", high - x
                if low > 0:
                    yield f"PNNL's range of {name} (low)", x - low


def scaled_ends(limit: Limit) -> list[tuple[int, float]]:
    """1 for a low end and −1 for a high one, each with its value on the property's scale."""
    base = LOGARITHMS.get(limit.property)
    ends = [(sign, end) for sign, end in ((1, limit.low), (-1, limit.high)) if end is not None]
    return [(sign, float(np.log(end) / np.log(base)) if base else end) for sign, end in ends]


def in_own_unit(limit: Limit, scaled: FloatArray) -> FloatArray:
    """From the scale on which a property is modelled to the unit of its limit."""
    base = LOGARITHMS.get(limit.property)
    return base ** np.minimum(scaled, 300) if base else scaled


def _published(limit: Limit, feeds: Feeds, kelvin: FloatArray) -> tuple[FloatArray, float]:
    """A sum of oxides or one of PNNL's properties, and the RMSE that is published for it."""
    if limit.oxides:

        def total(oxides: dict[str, float]) -> FloatArray:
            before = bool(limit.before_retention)
            terms = [k * feeds.fraction_of(known_component(o), before) for o, k in oxides.items()]
            return 100 * np.sum(terms, axis=0)

        return total(limit.oxides) / (total(limit.over) + 1e-12 if limit.over else 1), 0.0
    if limit.property == "nepheline":
        return pnnl.nepheline(feeds.atoms), 0.0
    model = pnnl.MODELS[limit.property.removeprefix("pnnl_")]
    if limit.property == "sulfate":
        tolerated = model(feeds.feed_atoms) - pnnl.SULFATE_OFFSET
        return 100 * feeds.fraction_of("SO3", before_retention=True) - tolerated, model.rmse
    value = model(feeds.atoms, kelvin)
    if limit.element:
        if limit.element not in ELEMENTS or limit.element == "Fe2":
            hint = did_you_mean(limit.element, ELEMENTS)
            raise InputError(f"A limit on tclp: {limit.element} is not a known element.{hint}")
        grams = periodictable.elements.symbol(limit.element).mass
        value += np.log(grams * feeds.atoms[:, ELEMENTS.index(limit.element)] + 1e-7)
    return value, model.rmse


def oxide_inputs(model: Model) -> dict[str, str]:
    """A surrogate's inputs that are oxides, like `SiO2` or `SiO2_wt_pct`, with their formulas."""
    found = {c.name: component_name(c.name.partition("_")[0]) for c in model.schema.columns}
    return {name: oxide for name, oxide in found.items() if oxide}


def _by_surrogate(
    model: Model, limit: Limit, feeds: Feeds
) -> tuple[FloatArray, FloatArray, BoolArray]:
    oxides = {
        name: o for name, o in oxide_inputs(model).items() if name not in (limit.inputs or {})
    }
    if not oxides:
        raise InputError(f"The model {limit.model} has no input that is named as an oxide.")
    table = pd.DataFrame({name: feeds.fraction_of(oxide) for name, oxide in oxides.items()})
    if limit.basis in ("mol_pct", "mole_fraction"):
        masses = [molar_mass(name) for name in (*feeds.components[:-1], UNNAMED)]
        moles = (feeds.glass / masses).sum(axis=1)
        table = (table / [molar_mass(oxide) for oxide in oxides.values()]).div(moles, axis=0)
    table *= 100 if limit.basis in ("wt_pct", "mol_pct") else 1
    answer = predict_table(model, table.assign(**limit.inputs or {}))
    if not set(names := interval_names(limit.output or "")) <= set(answer):
        outputs = [name.removesuffix("_upper") for name in answer if name.endswith("_upper")]
        raise InputError(
            f"The model {limit.model} has no output {limit.output}. It has {', '.join(outputs)}."
        )
    centre, lower, upper = answer[names].to_numpy().T
    sd = np.maximum(upper - centre, centre - lower) / Z_95
    return centre, sd[:, None] * _NORMAL_BOUNDS, answer["in_domain"].to_numpy(dtype=bool)
