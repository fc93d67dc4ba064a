"""A fuel rod and what surrounds it, in an infinite lattice. Lengths are in cm."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import pi

from afterheat.core.errors import InputError
from afterheat.depletion.designs import (
    DESIGNS,
    FUEL_DENSITY_G_CM3,
    PLUTONIUM_VECTOR,
    STEAM_G_CM3,
    TYPICAL,
    Design,
)
from afterheat.depletion.limits import LOWEST_MOX_ENRICHMENT_WT_PCT, check_range

ATOMS_PER_BARN_CM = 0.602214076  # at one mole per cm³
_GRAMS_PER_MOLE = {
    "H": 1.00794,
    "B": 10.811,
    "C": 12.011,
    "O": 15.9994,
    "Mg": 24.305,
    "Al": 26.9815,
    "Zr": 91.224,
    "U": 238.0,
}
_ZIRCALOY_G_CM3 = 6.55


def compound(g_cm3: float, **formula: float) -> dict[str, float]:
    """Atoms per barn-cm of each element: `compound(1.0, H=2, O=1)` is cold water."""
    molar_mass = sum(count * _GRAMS_PER_MOLE[symbol] for symbol, count in formula.items())
    molecules = ATOMS_PER_BARN_CM * g_cm3 / molar_mass
    return {symbol: count * molecules for symbol, count in formula.items()}


@dataclass(frozen=True)
class Region:
    """A homogeneous region outside the fuel, with its area for one rod."""

    area_cm2: float
    temperature_K: float
    solids: Mapping[str, float] = field(default_factory=dict)  # atoms per barn-cm
    water_g_cm3: float = 0.0

    def atoms(self, boron_ppm: float) -> dict[str, float]:
        """Atoms per barn-cm of each element, with boron dissolved in the water."""
        atoms = Counter(self.solids)
        atoms.update(compound(self.water_g_cm3, H=2, O=1))
        atoms.update(compound(self.water_g_cm3 * boron_ppm * 1e-6, B=1))
        return {symbol: density for symbol, density in atoms.items() if density > 0}


@dataclass(frozen=True)
class Cell:
    """A rod, the rings around it from the cladding out, and the water that lies between cells.

    The bypass is guide tubes, water rods, channel walls and the gaps between channels; it
    faces `bypass_share` of the cells' outer surface.
    """

    reactor_type: str
    fuel_radius_cm: float
    fuel_temperature_K: float
    fuel: Mapping[str, float]  # atoms per barn-cm of each element; U is all the heavy metal
    uranium_wt_pct: Mapping[str, float]  # of the heavy metal; all but U-238
    rings: tuple[Region, ...]
    bypass: Region | None = None
    bypass_share: float = 0.0
    cobalt_g_tU: float = 0.0  # in the hardware: activated in the fuel's flux
    plutonium_wt_pct: Mapping[str, float] = field(default_factory=dict)  # of the heavy metal

    @property
    def uranium_g_cm3(self) -> float:
        return self.fuel["U"] / ATOMS_PER_BARN_CM * _GRAMS_PER_MOLE["U"]


def enriched_uranium(enrichment_wt_pct: float) -> dict[str, float]:
    """Weight per cent of the minor isotopes, by the ratios customary for ORIGEN (assumed)."""
    shares = {"U234": 0.0089, "U235": 1.0, "U236": 0.0046}
    return {nuclide: share * enrichment_wt_pct for nuclide, share in shares.items()}


def light_water_cell(
    reactor_type: str,
    lattice: str,
    enrichment_wt_pct: float,
    *,
    fuel_temperature_K: float | None = None,
    void_fraction: float | None = None,
    pellet_diameter_mm: float | None = None,
    rod_diameter_mm: float | None = None,
    pitch_mm: float | None = None,
    fuel_density_g_cm3: float = FUEL_DENSITY_G_CM3,
    cobalt_g_tU: float = 0.0,
    plutonium_wt_pct: float = 0.0,
    plutonium_vector: Mapping[str, float] = PLUTONIUM_VECTOR,
) -> Cell:
    """The average rod of a PWR or BWR assembly, of UO2 or MOX.

    Parameters
    ----------
    reactor_type, lattice
        PWR with 14x14 to 17x17, or BWR with 7x7 to 10x10.
    enrichment_wt_pct
        U-235 in the uranium.
    fuel_temperature_K, void_fraction
        Means over the fuel's life. Typical of the reactor type if left out.
    pellet_diameter_mm, rod_diameter_mm, pitch_mm, fuel_density_g_cm3
        Typical of the lattice if left out.
    cobalt_g_tU
        Cobalt in the hardware. A bare rod has none; `deplete` gives an assembly its share.
    plutonium_wt_pct
        Plutonium, with its Am-241, in the heavy metal of MOX.
    plutonium_vector
        Relative weights of Pu238 to Pu242 and Am241 at loading. Reactor grade if left out.

    Returns
    -------
    Cell
        For `irradiate` and `sample`.
    """
    if lattice not in DESIGNS.get(reactor_type, ()):
        known = "; ".join(f"{kind} {', '.join(designs)}" for kind, designs in DESIGNS.items())
        raise InputError(f"There is no {reactor_type} {lattice} design. There are: {known}.")
    design, typical = DESIGNS[reactor_type][lattice], TYPICAL[reactor_type]
    pellet = design.pellet_diameter if pellet_diameter_mm is None else pellet_diameter_mm
    rod = design.rod_diameter if rod_diameter_mm is None else rod_diameter_mm
    pitch = design.pitch if pitch_mm is None else pitch_mm
    kelvin = typical.fuel_temperature_K if fuel_temperature_K is None else fuel_temperature_K
    void = typical.void_fraction if void_fraction is None else void_fraction
    if not (plutonium_wt_pct and LOWEST_MOX_ENRICHMENT_WT_PCT <= enrichment_wt_pct <= 1):
        check_range(enrichment_wt_pct=enrichment_wt_pct)
    weights = plutonium_vector.values()
    if set(plutonium_vector) - set(PLUTONIUM_VECTOR) or not sum(weights) > 0 or min(weights) < 0:
        raise InputError(f"A plutonium vector holds weights of {', '.join(PLUTONIUM_VECTOR)}.")
    check_range(
        plutonium_wt_pct=plutonium_wt_pct,
        fuel_temperature_K=kelvin,
        void_fraction=void,
        pellet_diameter_mm=pellet,
        rod_diameter_mm=rod,
        pitch_mm=pitch,
        fuel_density_g_cm3=fuel_density_g_cm3,
        cobalt_g_tU=cobalt_g_tU,
    )
    if not pellet < rod < pitch:
        raise InputError(
            f"The pellet ({pellet:g} mm) must be narrower than the rod ({rod:g} mm), and the rod "
            f"narrower than the pitch ({pitch:g} mm)."
        )

    side, water_K = int(lattice.partition("x")[0]), typical.water_temperature_K
    coolant = (1 - void) * typical.water_g_cm3 + void * STEAM_G_CM3
    # The cladding is smeared over the gap between it and the pellet.
    filled = 2 * design.cladding / (design.rod_diameter - design.pellet_diameter)
    zircaloy = compound(_ZIRCALOY_G_CM3 * filled, Zr=1)
    margin_mm2 = ((side * pitch + design.margin) ** 2 - (side * pitch) ** 2) / design.rods
    faces = side**2 - design.rods + (side if design.channel_wall else 0)
    return Cell(
        reactor_type=reactor_type,
        fuel_radius_cm=pellet / 20,
        fuel_temperature_K=kelvin,
        fuel=compound(fuel_density_g_cm3, U=1, O=2),
        uranium_wt_pct=enriched_uranium(enrichment_wt_pct * (1 - plutonium_wt_pct / 100)),
        rings=(
            Region((_disc(rod) - _disc(pellet)) / 100, water_K, zircaloy),
            Region((pitch**2 + margin_mm2 - _disc(rod)) / 100, water_K, water_g_cm3=coolant),
        ),
        bypass=_bypass(design, side, pitch, coolant, typical.water_g_cm3, water_K),
        bypass_share=faces / design.rods,
        cobalt_g_tU=cobalt_g_tU,
        plutonium_wt_pct={
            name: plutonium_wt_pct * weight / sum(weights)
            for name, weight in plutonium_vector.items()
            if plutonium_wt_pct
        },
    )


def _bypass(
    design: Design, side: int, pitch: float, coolant: float, liquid: float, kelvin: float
) -> Region:
    """Tube positions, channel and gaps, mixed. Water in tubes and gaps does not boil."""
    tubes, outer = side**2 - design.rods, design.tube_diameter * pitch / design.pitch
    inner = outer - 2 * design.tube_wall
    inside = side * pitch + design.margin
    outside = inside + 2 * design.channel_wall
    metal = tubes * (_disc(outer) - _disc(inner)) + outside**2 - inside**2
    still = tubes * _disc(inner) + (outside + design.water_gap) ** 2 - outside**2
    flowing = tubes * (pitch**2 - _disc(outer))
    area = metal + still + flowing
    return Region(
        area_cm2=area / design.rods / 100,
        temperature_K=kelvin,
        solids=compound(_ZIRCALOY_G_CM3 * metal / area, Zr=1),
        water_g_cm3=(still * liquid + flowing * coolant) / area,
    )


def graphite_cell(
    *,
    fuel_diameter_cm: float = 2.9,
    cladding_cm: float = 0.05,
    channel_diameter_cm: float = 6.5,
    pitch_cm: float = 20.0,
    fuel_density_g_cm3: float = 18.17,
    graphite_density_g_cm3: float = 1.65,
    gas_density_g_cm3: float = 0.006,
    fuel_temperature_K: float = 800.0,
    graphite_temperature_K: float = 650.0,
) -> Cell:
    """A channel of the 5 MWe reactor: natural uranium metal in magnesium, CO2 and graphite.

    Jung et al., table 2, whose 0.5 cm of cladding is taken as a misprint. That thickness
    and the temperatures are those of de Troullioud de Lanversin's public model of the reactor.
    The gas density is assumed.

    Parameters
    ----------
    fuel_diameter_cm, cladding_cm, channel_diameter_cm, pitch_cm
        The cladding is given by its thickness, and the pitch is between channels.
    fuel_density_g_cm3, graphite_density_g_cm3, gas_density_g_cm3
        At power.
    fuel_temperature_K, graphite_temperature_K
        Means over the fuel's life.

    Returns
    -------
    Cell
        For `irradiate` and `sample`.
    """
    check_range(fuel_temperature_K=fuel_temperature_K)
    rod = fuel_diameter_cm + 2 * cladding_cm
    if not 0 < fuel_diameter_cm < rod < channel_diameter_cm < pitch_cm:
        raise InputError("The fuel, its cladding, the channel and the pitch must each be wider.")
    if not min(fuel_density_g_cm3, graphite_density_g_cm3, gas_density_g_cm3) > 0:
        raise InputError("The densities of fuel, graphite and gas must be above zero.")
    if not 293.6 <= graphite_temperature_K <= 1000:
        raise InputError(
            f"graphite_temperature_K is {graphite_temperature_K:g}, not 293.6 to 1000."
        )
    contents = [
        (_disc(rod) - _disc(fuel_diameter_cm), compound(1.74, Mg=0.99, Al=0.01)),
        (_disc(channel_diameter_cm) - _disc(rod), compound(gas_density_g_cm3, C=1, O=2)),
    ]
    # The graphite is three mean free paths thick, and the thermal flux rises through it.
    area = pitch_cm**2 - _disc(channel_diameter_cm)
    graphite = compound(graphite_density_g_cm3, C=1)
    contents += [(share * area, graphite) for share in (0.06, 0.14, 0.3, 0.5)]
    return Cell(
        reactor_type="graphite",
        fuel_radius_cm=fuel_diameter_cm / 2,
        fuel_temperature_K=fuel_temperature_K,
        fuel=compound(fuel_density_g_cm3, U=0.995, Al=0.005),
        uranium_wt_pct={"U234": 0.0053, "U235": 0.711},
        rings=tuple(Region(area, graphite_temperature_K, solids) for area, solids in contents),
    )


def _disc(diameter: float) -> float:
    return pi * diameter**2 / 4
