"""Units as people spell them in headers, and conversion between them by pint.

A spelling is looked up under the quantity that its column holds. Left to itself, pint would read
F as the farad, C as the coulomb and Nm3 as a count of yarn, and it does not know MWd/tU or psia.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from afterheat.core.arrays import FloatArray

GAUGE = "gauge"
_SIGNIFICANT_DIGITS = 13

# Pint's name for a unit, and its spellings as `_key` leaves them.
_PRESSURES = {
    "Pa": "pa pascal nm2",
    "hPa": "hpa mbar mb millibar",
    "kPa": "kpa",
    "MPa": "mpa",
    "bar": "bar",
    "psi": "psi lbfin2",
    "atm": "atm",
    "torr": "torr mmhg",
    "inHg": "inhg",
    "kgf/cm**2": "kgfcm2 kgcm2",
}
_RATIO = {"percent": "pct", "dimensionless": "fraction frac"}
_BY_MASS = {
    "percent": "pct wtpct pctwt weightpct masspct pctmass wo pctww pctmm gewpct mapct wpct",
    "dimensionless": "fraction frac wtfraction wtfrac weightfraction massfraction",
    "ppm": "ppm ppmw wppm wtppm mgkg μgg ugg gt gmt gtonne",
    "permille": "kgt kgmt gkg mgg",
}
_BY_MOLE = {
    "percent": "pct molpct pctmol molepct atpct atompct ao",
    "dimensionless": "fraction frac molfraction molefraction molfrac atomfraction",
}


def _with_endings(spellings: str, endings: str) -> str:
    return " ".join(unit + ending for unit in spellings.split() for ending in endings.split(","))


_QUANTITIES = {
    "temperature": {
        "degC": "c celsius centigrade",
        "degF": "f fahrenheit",
        "K": "k kelvin",
        "degR": "rankine",
    },
    "absolute pressure": {
        **{name: _with_endings(units, ",a,abs,absolute") for name, units in _PRESSURES.items()},
        GAUGE: _with_endings(" ".join(_PRESSURES.values()), "g,gauge,gage,ü,rel,d,diff")
        + " inh2o inwc inwg mmh2o mmwc",
    },
    "viscosity": {
        "Pa*s": "pas pasec pascalsecond pascalseconds nsm2",
        "poise": "p poise poises dpas dpasec",
        "centipoise": "cp cps centipoise mpas",
    },
    "burnup": {
        "MW*day/kg": "mwdkg gwdt gwdmt gwdte gwdtonne gwdmg",
        "MW*day/t": "mwdt mwdmt mwdte mwdtonne mwdmg kwdkg",
    },
    "power": {
        "W": "w watt watts",
        "kW": "kw",
        "MW": "mw",
        "mW": "milliw",
        "Btu/hour": "btuh btuhr",
    },
    "specific power": {
        "W/g": "wg kwkg mwt mwmt",
        "W/kg": "wkg kwt kwmt",
        "W/t": "wt wmt",
    },
    "mass": {"kg": "kg", "g": "g", "t": "t mt te tonne tonnes", "lb": "lb lbs lbm"},
    "time": {
        "year": "years year yrs yr y a",
        "month": "months month",
        "week": "weeks week",
        "day": "days day d",
        "hour": "hours hour hrs hr h",
        "minute": "minutes",
        "second": "seconds sec s",
    },
    "length": {"mm": "mm", "cm": "cm", "m": "m", "inch": "in inch inches", "foot": "ft"},
    "volume": {"m**3": "m3", "litre": "l litres liters", "foot**3": "ft3 cuft"},
    "density": {"g/cm**3": "gcm3 gcc gml tm3", "kg/m**3": "kgm3", "lb/foot**3": "lbft3"},
    "flow at 0 °C and 1 atm": {
        "m**3/hour": "nm3h nm3hr m3nh",
        "m**3/minute": "nm3min",
        "m**3/second": "nm3s",
        "m**3/day": "nm3d nm3day",
        "litre/hour": "nlh",
        "litre/minute": "nlmin nlpm",
        **{f"scf{fahrenheit}/minute": f"scfm{fahrenheit}f" for fahrenheit in (60, 68, 70)},
        **{f"scf{fahrenheit}/hour": f"scfh{fahrenheit}f" for fahrenheit in (60, 68, 70)},
    },
    "flow at unstated conditions": {"": "m3h m3hr m3s lmin cfm acfm scfm scfh sm3h slpm"},
    "kinematic viscosity": {"": "cst stokes centistokes mm2s"},
    "share of the mass a day": {
        "percent/day": "wtpctday wtpctd pctday pctd",
        "percent/hour": "wtpcth pcth",
    },
    "ratio": _RATIO | {"percent": "pct pctrh rhpct pctrf volpct"},
    "share by mass": _BY_MASS,
    "share by moles": _BY_MOLE,
    "share": {name: f"{units} {_BY_MOLE.get(name, '')}" for name, units in _BY_MASS.items()},
}
_SPELLINGS = {
    quantity: {
        spelling: name for name, spellings in units.items() for spelling in spellings.split()
    }
    for quantity, units in _QUANTITIES.items()
}
# The endings of our own columns' names, and of those that users give a surrogate.
SUFFIXES = {
    "temperature": ("C", "K"),
    "absolute pressure": ("hPa", "kPa", "MPa", "Pa", "bar"),
    "viscosity": ("Pa_s",),
    "burnup": ("MWd_kgU", "GWd_tU", "MWd_tU"),
    "power": ("W", "kW", "MW"),
    "specific power": ("W_gU", "W_tU"),
    "mass": ("kg",),
    "time": ("years", "days", "hours"),
    "length": ("mm", "cm"),
    "volume": ("m3",),
    "density": ("g_cm3", "kg_m3"),
    "flow at 0 °C and 1 atm": ("Nm3_h",),
    "share of the mass a day": ("wt_pct_day",),
    "share by mass": ("wt_pct", "ppm", "g_tU"),
    "share by moles": ("mol_pct",),
    "ratio": ("pct", "fraction"),
}
_QUANTITY_OF = {suffix: quantity for quantity, all_ in SUFFIXES.items() for suffix in all_}
_NAME = re.compile(rf"(.+?)_({'|'.join(_QUANTITY_OF)})(_\d+|_sd)?")
_DIFFERENCE = re.compile(r"(?i)(^|_)(sd|d|dt|delta\w*|diff\w*|rise|drop|margin|offset)(_|$)")
_BRACKETED = re.compile(r"(.*\S)\s*\[([^\[\]]*)\]|(.*?\S)\s*\(((?:[^()]|\([^()]*\))*)\)", re.S)


@dataclass(frozen=True)
class Unit:
    """The unit that one of our columns is in. `suffix` is its spelling in the column's name."""

    quantity: str
    suffix: str
    logarithm: bool = False
    difference: bool = False

    def pint_name(self, spelling: str) -> str | None:
        """Pint's name for a spelling, if that is a unit of the same quantity."""
        key = _key(spelling)
        known = _SPELLINGS.get(self.quantity, {}).get(key)
        return known or (key if key == _key(self.suffix) else None)

    def is_same(self, spelling: str) -> bool:
        return self.pint_name(spelling) == self.pint_name(self.suffix)

    def convert(self, values: FloatArray, spelling: str) -> FloatArray:
        """Values in the unit so spelt, in this one."""
        if self.is_same(spelling):
            return values

        def in_ours(numbers: Any) -> Any:
            theirs = _registry().Quantity(numbers, self.pint_name(spelling))
            return theirs.m_as(self.pint_name(self.suffix))

        with np.errstate(over="ignore"):
            if self.logarithm:
                return _rounded(values + np.log10(in_ours(1.0)))
            return _rounded(in_ours(values) - (in_ours(0.0) if self.difference else 0.0))


@lru_cache(maxsize=16_384)
def unit_in_name(name: str) -> Unit | None:
    """The unit that a name of ours ends in, such as `pressure_hPa` or `temperature_C_2`."""
    found = _NAME.fullmatch(name)
    if not found:
        return None
    return Unit(_QUANTITY_OF[found[2]], found[2], "log10" in name, is_difference(name))


def is_difference(name: str) -> bool:
    """Whether the column holds differences, which convert without a temperature scale's zero."""
    return bool(_DIFFERENCE.search(name))


def without_unit(name: str) -> str:
    """A name of ours, less the unit that it ends in."""
    found = _NAME.fullmatch(name)
    return found[1] + (found[3] or "") if found else name


def quantities_of(spelling: str) -> list[str]:
    """What the text could be a unit of; empty if it is no unit that is known here."""
    key = _key(spelling)
    return [quantity for quantity, spellings in _SPELLINGS.items() if key in spellings]


def bracketed(header: str) -> tuple[str, str]:
    """`Burnup (GWd/tU)` as its name and its unit. With no brackets at its end, the unit is ''."""
    header = re.sub(r"(?i)(bar|pa|psi)\s*\((a|abs|g|gauge|ü|d)\.?\)", r"\1 \2", header)
    found = _BRACKETED.fullmatch(header)
    if not found:
        return header, ""
    return found[1] or found[3], (found[2] or found[4] or "").strip()


def endings(header: str) -> Iterator[tuple[str, str]]:
    """Each way to read a header as a name and a unit, the longest unit first.

    A sensor's number may follow the unit, as in `temperature_F_2`, and stays with the name.
    """
    numbered = re.fullmatch(r"(.*\D)[_ ](\d+)", header)
    text, number = (numbered[1], f"_{numbered[2]}") if numbered else (header, "")
    for gap in list(re.finditer(r"(?:[\s_,/.]+(?:in\s+)?|(?=[%°º℃℉]))(?=\S)", text))[-5:]:
        if gap.start():
            yield text[: gap.start()] + number, text[gap.end() :]


def are_same(first: str, second: str) -> bool:
    """Whether two texts spell one unit."""
    keys = _key(first), _key(second)
    known = (names for names in _SPELLINGS.values() if names.get(keys[0]))
    return keys[0] == keys[1] or any(names[keys[0]] == names.get(keys[1]) for names in known)


def names_unit(header: str, spelling: str) -> bool:
    """Whether a header already ends in this unit."""
    own = (bracketed(header)[1], *(unit for _, unit in endings(header)))
    return any(are_same(unit, spelling) for unit in own)


def basis_of(spelling: str) -> str | None:
    """`wt` or `mol`, if the unit says which."""
    key = _key(spelling)
    by_mass, by_moles = (key in _SPELLINGS[f"share by {basis}"] for basis in ("mass", "moles"))
    return None if by_mass == by_moles else "wt" if by_mass else "mol"


@lru_cache(maxsize=16_384)
def _key(spelling: str) -> str:
    text = unicodedata.normalize("NFKC", spelling.replace("º", "")).replace("mW", "milliW")
    text = re.sub(r"%|per ?cent", "pct", text.casefold())
    text = re.sub(r"(?<=[\w][ _])per[ _]|^deg(rees?|\.)?|u-?235|235u", "", text)
    # A mass may say what it is of: tU, kgHM, MTIHM.
    return re.sub(r"(?<=[gte])(u|i?hm)$", "", re.sub(r"[\W_]", "", text))


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    for fahrenheit in (60, 68, 70):
        registry.define(f"scf{fahrenheit} = {491.67 / (459.67 + fahrenheit)} * foot ** 3")
    return registry


def _rounded(values: FloatArray) -> FloatArray:
    """Without the last bits that a conversion adds, so that 41,500 MWd/tU is 41.5 exactly."""
    with np.errstate(all="ignore"):
        decimals = _SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(values)))
        scale = 10.0**decimals
        return np.where((decimals >= 0) & (decimals <= 22), np.rint(values * scale) / scale, values)
