"""Random draws of nuclear data, and of design and operating parameters."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from math import pi

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError
from afterheat.depletion.cells import Cell, Region
from afterheat.depletion.chain import Constants, evaluation_named, nuclides
from afterheat.depletion.covariances import SPECTRA, Errors, cross_section_errors, yield_errors
from afterheat.depletion.designs import STEAM_G_CM3, TYPICAL
from afterheat.depletion.histories import Step

SOURCES = ("yields", "decay", "cross_sections")

# Standard deviations. That of power, and the ties between parameters, are from Shama et al.
# (2023), section 3.2; the other sizes are assumed.
POWER_SD = 0.0167
_FUEL_TEMPERATURE_SD_K = 50 / 3
_ENRICHMENT_SD_WT_PCT = 0.05 / 3
_PELLET_DIAMETER_SD_CM = 0.002 / 3
_ROD_DIAMETER_SD_CM = 0.005 / 3
_WATER_TEMPERATURE_SD_K = 2.0
_WATER_G_CM3_PER_K = -0.0021
_VOID_SD = 0.02
_BORON_SD = 0.02
DESIGN_PARAMETERS = ("power", "enrichment", "pellet_diameter", "rod_diameter", "coolant", "boron")


@dataclass(frozen=True)
class NuclearDraws:
    """Factors on nuclear data, from `draw_nuclear_data`. The first axis of each is the draw.

    Attributes
    ----------
    evaluation
        Whose decay data and yields they multiply.
    factors
        On decay constants, decay energies and yields.
    by_spectrum
        On each reaction's one-group cross section [draw, reaction], in `light_water`, `mox` and
        `graphite`. A draw is one error in the cross sections by energy, seen in three spectra.
    """

    evaluation: str
    factors: Constants
    by_spectrum: Mapping[str, FloatArray]

    def __len__(self) -> int:
        return len(self.cross_sections)

    @property
    def cross_sections(self) -> FloatArray:
        """The factors [draw, reaction] for uranium oxide in light water."""
        return self.by_spectrum["light_water"]

    @property
    def constants(self) -> Constants:
        evaluated = evaluation_named(self.evaluation).constants
        return Constants(*(a * b for a, b in zip(evaluated, self.factors, strict=True)))

    def parameters(self, spectrum: str = "light_water") -> pd.DataFrame:
        """The factors that vary, under labels such as `capture U238` or `half-life Sr90`."""
        chain = nuclides()
        labels = [
            *chain.reactions,
            *(f"half-life {name}" for name in chain.names),
            *(f"decay energy {name}" for name in evaluation_named(self.evaluation).emitters),
            *(f"yield {name} from {of}" for of in chain.yield_parents for name in chain.names),
        ]
        rate, energy, yields = self.factors
        barns = self.by_spectrum[spectrum]
        values = np.hstack([barns, 1 / rate, energy, yields.reshape(len(self), -1)])
        return pd.DataFrame(values, columns=pd.Index(labels)).loc[:, (values != 1).any(0)]


def draw_nuclear_data(
    count: int, seed: int, sources: Collection[str] = SOURCES, evaluation: str = "ENDF/B"
) -> NuclearDraws:
    """Draw nuclear data from their covariances, as log-normal factors of mean one.

    Parameters
    ----------
    count
        The number of draws. A larger count begins with the draws of a smaller one.
    seed
        A source's draws depend on this alone, not on which other sources are drawn with it.
    sources
        Any of `yields`, `decay` (half-lives and decay energies) and `cross_sections`. The
        others stay at their evaluated values.
    evaluation : {"ENDF/B", "JEFF"}
        Whose decay data and yields the factors multiply.

    Returns
    -------
    NuclearDraws
        For `sample`, with a cell of any kind.

    See Also
    --------
    cross_section_uncertainty, yield_uncertainty : which sizes are evaluated, and which assumed.
    """
    if unknown := set(sources) - set(SOURCES):
        raise InputError(f"{min(unknown)!r} is not one of the sources {', '.join(SOURCES)}.")

    def scores(stream: int, *shape: int) -> FloatArray:
        return np.random.default_rng([seed, stream]).standard_normal((count, *shape))

    def factors(source: str, relative_sd: FloatArray, standard: FloatArray) -> FloatArray:
        variance = np.log1p(relative_sd**2) * (source in sources)
        return np.exp(np.sqrt(variance) * standard - variance / 2)

    def correlated(stream: int, source: str, errors: Errors) -> FloatArray:
        return factors(source, errors.relative_sd, errors.scores(scores(stream, errors.causes)))

    sd = evaluation_named(evaluation).relative_sd
    constants = Constants(
        factors("decay", sd.decay_per_s, scores(1, len(sd.decay_per_s))),
        factors("decay", sd.decay_eV, scores(2, len(sd.decay_eV))),
        correlated(3, "yields", yield_errors(evaluation)),
    )
    barns = correlated(4, "cross_sections", cross_section_errors()).swapaxes(0, 1)
    return NuclearDraws(evaluation, constants, dict(zip(SPECTRA, barns, strict=True)))


def draw_design(count: int, seed: int) -> pd.DataFrame:
    """Draw how a light-water assembly was really built and run.

    Parameters
    ----------
    count
        The number of draws.
    seed
        Of the random numbers, which are independent of `draw_nuclear_data`'s with the same seed.

    Returns
    -------
    pandas.DataFrame
        A row for each draw, and a column of standard scores, normal within ±3, for each of
        `power`, `enrichment`, `pellet_diameter`, `rod_diameter`, `coolant` and `boron`.

    References
    ----------
    Shama et al. (2023), section 3.2.
    """
    shape = count, len(DESIGN_PARAMETERS)
    shares = np.random.default_rng([seed, 5]).uniform(ndtr(-3), ndtr(3), shape)
    return pd.DataFrame(ndtri(shares), columns=pd.Index(DESIGN_PARAMETERS))


def perturbed_cell(cell: Cell, scores: Mapping[str, float]) -> Cell:
    """The light-water cell as built and run, with its mass of uranium unchanged."""
    z = dict.fromkeys(DESIGN_PARAMETERS, 0.0) | dict(scores)
    cladding, coolant = cell.rings
    radius = cell.fuel_radius_cm + z["pellet_diameter"] * _PELLET_DIAMETER_SD_CM / 2
    swelling = pi * (radius**2 - cell.fuel_radius_cm**2)
    rod = np.sqrt(cell.fuel_radius_cm**2 + cladding.area_cm2 / pi)
    metal = pi * rod * z["rod_diameter"] * _ROD_DIAMETER_SD_CM
    area = cladding.area_cm2 + metal - swelling
    packing = (cladding.area_cm2 + metal) / area
    cladding = replace(cladding, area_cm2=area, solids=_scaled(cladding.solids, packing))
    coolant, bypass = replace(coolant, area_cm2=coolant.area_cm2 - metal), cell.bypass
    if cell.reactor_type == "BWR":
        boiled = z["coolant"] * _VOID_SD * (TYPICAL["BWR"].water_g_cm3 - STEAM_G_CM3)
        coolant = replace(coolant, water_g_cm3=coolant.water_g_cm3 - boiled)
    else:
        coolant, bypass = _warmed(coolant, z["coolant"]), bypass and _warmed(bypass, z["coolant"])
    enriched = 1 + z["enrichment"] * _ENRICHMENT_SD_WT_PCT / cell.uranium_wt_pct["U235"]
    return replace(
        cell,
        fuel_radius_cm=radius,
        fuel=_scaled(cell.fuel, (cell.fuel_radius_cm / radius) ** 2),
        fuel_temperature_K=cell.fuel_temperature_K + z["power"] * _FUEL_TEMPERATURE_SD_K,
        uranium_wt_pct=_scaled(cell.uranium_wt_pct, enriched),
        rings=(cladding, coolant),
        bypass=bypass,
    )


def perturbed_steps(steps: list[Step], scores: Mapping[str, float]) -> list[Step]:
    """The same days at another power, and so to another burnup, and with other boron."""
    power = 1 + scores.get("power", 0.0) * POWER_SD
    boron = 1 + scores.get("boron", 0.0) * _BORON_SD
    return [
        Step(idle_days, days, burnup * power, boron_ppm * boron, ends_cycle)
        for idle_days, days, burnup, boron_ppm, ends_cycle in steps
    ]


def _scaled(amounts: Mapping[str, float], factor: float) -> dict[str, float]:
    return {name: amount * factor for name, amount in amounts.items()}


def _warmed(region: Region, score: float) -> Region:
    kelvin = score * _WATER_TEMPERATURE_SD_K
    expansion = kelvin * _WATER_G_CM3_PER_K / TYPICAL["PWR"].water_g_cm3
    return replace(
        region,
        temperature_K=region.temperature_K + kelvin,
        water_g_cm3=region.water_g_cm3 * (1 + expansion),
    )
