"""Light-water assembly designs, in mm, and what is typical of their operation.

The rod and tube counts of the 15x15 and 17x17 are from Albà et al. (2023), section 2.4. All else
is assumed: typical of the designs named beside each line.
"""

import re
from functools import lru_cache
from typing import NamedTuple


class Design(NamedTuple):
    specific_power_W_gU: float  # the mean of the cores that use the design
    rods: int
    pitch: float
    pellet_diameter: float
    rod_diameter: float
    cladding: float
    tube_diameter: float  # guide tubes or water rods, which fill the other positions
    tube_wall: float
    margin: float  # the coolant's width beyond the rod array, both sides together
    channel_wall: float = 0.0
    water_gap: float = 0.0  # between neighbouring channels


DESIGNS = {
    "PWR": {
        "14x14": Design(32.0, 179, 14.12, 9.29, 10.72, 0.62, 13.69, 0.43, 0.5),  # Westinghouse
        "15x15": Design(31.0, 204, 14.30, 9.29, 10.72, 0.62, 13.87, 0.43, 0.5),  # Westinghouse
        "16x16": Design(36.0, 236, 14.30, 9.11, 10.75, 0.73, 13.80, 0.70, 1.2),  # KWU
        "17x17": Design(38.0, 264, 12.60, 8.19, 9.50, 0.57, 12.24, 0.41, 0.8),  # Westinghouse
    },
    # General Electric's lattices, in a 134.1 mm channel on a 152.4 mm pitch.
    "BWR": {
        "7x7": Design(22.0, 49, 18.75, 12.12, 14.30, 0.94, 14.30, 0.76, 2.85, 2.03, 14.24),
        "8x8": Design(23.0, 63, 16.26, 10.41, 12.27, 0.81, 15.00, 0.76, 4.02, 2.03, 14.24),
        "9x9": Design(25.0, 74, 14.38, 9.55, 11.18, 0.71, 13.30, 0.41, 4.68, 2.03, 14.24),
        "10x10": Design(27.0, 92, 12.95, 8.76, 10.26, 0.66, 12.45, 0.38, 4.60, 2.03, 14.24),
    },
}


class Operation(NamedTuple):
    """Life-average conditions where none are given. All are assumed."""

    specific_power_W_gU: float
    fuel_temperature_K: float
    boron_ppm: float
    void_fraction: float
    water_temperature_K: float
    water_g_cm3: float
    lattice: str
    heavy_metal_kg: float
    cobalt_g_tU: float  # in grids, springs and nozzles, weighted by the flux that they see
    burnup_spread: float  # the relative standard deviation of burnup along the assembly


# A PWR's water is at 15.5 MPa, and a BWR's is saturated at 7 MPa.
TYPICAL = {
    "PWR": Operation(30.0, 900.0, 450.0, 0.0, 578.0, 0.717, "17x17", 460.0, 75.0, 0.15),
    "BWR": Operation(22.0, 800.0, 0.0, 0.4, 559.0, 0.740, "9x9", 178.0, 24.0, 0.2),
}
STEAM_G_CM3 = 0.0365
FUEL_DENSITY_G_CM3 = 10.3
# 55 days off for each 390 at power.
OUTAGE_DAYS_PER_DAY_AT_POWER = 0.14
# Reactor-grade plutonium some two years after its separation, in weight per cent.
PLUTONIUM_VECTOR = {
    "Pu238": 2.5, "Pu239": 54.0, "Pu240": 25.0, "Pu241": 10.0, "Pu242": 7.3, "Am241": 1.2,
}  # fmt: skip

GADOLINIA_SHARE_OF_RODS = 0.08
NOTHING = r"(?:none|no|n|n/?a|empty|false|0|-+)$"

# An insert heats as would this many grams of cobalt that spent the assembly's life in its fuel.
# Absorber rods are steel tubes that stand in the fuel. Plugs stay above it. Only the tips of
# control rods reach it, but they serve for many cycles, and their silver is activated too.
INSERT_COBALT_G = {
    NOTHING: 0.0,
    r"bpr?a?\b|waba|burnable|pyrex|poison|nsa\b|(\w+ )?source": 8.0,
    r"tp[ad]?\b|ora\b|thimble|plug|orifice|flow (mixer|restrictor)": 2.0,
    r"rcca?\b|cra\b|cea\b|apsr|control|rod cluster": 30.0,
    r"(yes|y|true|1)$": 30.0,  # of an unknown kind
}

# Vendors' names that do not spell out their lattice.
_NAMED_SIDES = {
    r"atrium\W*11": 11,
    r"atrium\W*10|svea\W*(96|100)|optima|ge\W*1[24]\b|gnf\W*[23]": 10,
    r"atrium\W*9|ge\W*1[13]\b": 9,
    r"svea\W*64|ge\W*([4-9]|10)[a-c]?\b": 8,
    r"ge\W*[23][a-c]?\b": 7,
    r"afa|rfa|ofa|vantage|gaia|ace\W*7|mark\W*bw|performance\W*\+": 17,
    r"plus\W*7|system\W*80|guardian": 16,
    r"mark\W*b\d*\b": 15,
}
# 17x17, 17 by 17, and the US Department of Energy's codes, such as W1717WO and G4608G4.
_SIDE = re.compile(r"(?<!\d)(\d{1,2})\s*(?:[x×*]|by)\s*\1(?!\d)|^[a-z](\d\d)\2|^g\d\d(\d\d)")
# Westinghouse's optimised 17x17 designs have thinner rods: pellet and rod diameters.
THIN_RODS = r"ofa|vantage\W*(?:\+|5(?!h))|w1717wo", 7.84, 9.14


@lru_cache(maxsize=4096)
def rods_on_a_side(name: str) -> int | None:
    """17 for `17x17`, `W 17x17 OFA` or `AFA-3G`; None for a name that is not known."""
    if spelt := _SIDE.search(name.lower()):
        return int(spelt[1] or spelt[2] or spelt[3])
    named = (side for text, side in _NAMED_SIDES.items() if re.search(rf"\b(?:{text})", name, re.I))
    return next(named, None)
