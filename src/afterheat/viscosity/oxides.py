"""Glass components: their names, and their conversion to fractions of atoms."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import periodictable

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.errors import InputError, did_you_mean

# A closed list, because headers are matched in any letter case: a rule for formulas would read
# the columns "ref" and "no" as ReF and NO.
_FORMULAS = """
    SiO2 B2O3 Al2O3 P2O5 GeO2 Ga2O3 In2O3 Li2O Na2O K2O Rb2O Cs2O Tl2O Tl2O3 Ag2O
    BeO MgO CaO SrO BaO RaO ZnO CdO HgO PbO PbO2 Pb3O4 Bi2O3 Sb2O3 Sb2O4 Sb2O5 As2O3 As2O5
    SnO SnO2 TeO2 TeO3 SeO2 SeO3 TiO2 Ti2O3 ZrO2 HfO2 V2O3 VO2 V2O5 Nb2O3 Nb2O5 Ta2O5
    CrO Cr2O3 CrO3 MoO2 MoO3 WO3 MnO Mn3O4 Mn2O3 MnO2 TcO2 Tc2O7 ReO2 ReO3 Re2O7
    FeO Fe3O4 Fe2O3 CoO Co3O4 Co2O3 NiO Ni2O3 Cu2O CuO RuO2 RhO2 Rh2O3 PdO PtO2 IrO2 OsO2 Au2O3
    Sc2O3 Y2O3 La2O3 Ce2O3 CeO2 Pr2O3 Pr6O11 PrO2 Nd2O3 Pm2O3 Sm2O3 EuO Eu2O3 Gd2O3 Tb2O3 Tb4O7
    Dy2O3 Ho2O3 Er2O3 Tm2O3 Yb2O3 Lu2O3 Ac2O3 ThO2 PaO2 Pa2O5 UO2 U3O8 UO3 NpO2 Np2O5 Pu2O3 PuO2
    Am2O3 AmO2 Cm2O3 CmO2 Cf2O3 H2O SO2 SO3 SO4 F F2 Cl Cl2 Br I S Se Ru Rh Pd Ag Pt Au
    LiF NaF KF MgF2 CaF2 SrF2 BaF2 ZnF2 CdF2 PbF2 AlF3 LaF3 SiF4 NaCl KCl CaCl2 BaCl2 NaI CsI
    CaS CdS ZnS FeS Na2SO4 Si3N4 AlN Ln2O3
"""
COMPONENTS = tuple(_FORMULAS.split())
# Where a table's `Others` must have a molar mass it counts as this, which no PNNL model names.
UNNAMED = "Ga2O3"
_BY_FOLDED_NAME = {name.casefold(): name for name in COMPONENTS}
_PLAIN = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789", " _")


def _atoms(component: str) -> dict[str, float]:
    """Atoms in one formula unit. Ferrous iron, a flux unlike ferric, counts apart as Fe2."""
    if component == "Fe3O4":
        return {"Fe2": 1, "Fe": 2, "O": 4}
    if component == "Ln2O3":  # unspecified lanthanides weigh about as much as neodymium
        return {"Nd": 2, "O": 3}
    symbols = re.findall(r"([A-Z][a-z]?)(\d*)", component)
    ferrous = {"Fe": "Fe2"} if component in ("FeO", "FeS") else {}
    return {ferrous.get(symbol, symbol): int(count or 1) for symbol, count in symbols}


# Oxygen is left out so that UO2, U3O8 and UO3, which are ways to report one glass, agree.
ELEMENTS = tuple(dict.fromkeys(e for name in COMPONENTS for e in _atoms(name) if e != "O"))


def component_name(header: str) -> str | None:
    """The formula that a header spells, in any letter case and spacing, or None."""
    return _BY_FOLDED_NAME.get(header.strip().translate(_PLAIN).casefold())


def known_component(name: str) -> str:
    """As `component_name`, but what is no component is refused."""
    if known := component_name(name):
        return known
    hint = did_you_mean(name, COMPONENTS)
    raise InputError(f"{name} is not an oxide that the model knows.{hint}")


@cache
def molar_mass(component: str) -> float:
    """Grams per mole of a component, from standard atomic weights."""
    return sum(
        count * periodictable.elements.symbol(element.removesuffix("2")).mass
        for element, count in _atoms(component).items()
    )


@cache
def _stoichiometry(component: str) -> FloatArray:
    atoms = _atoms(component)
    return np.array([atoms.get(element, 0.0) for element in ELEMENTS], dtype=float)


def atoms_per_gram(components: Sequence[str]) -> FloatArray:
    """Moles of each of `ELEMENTS` in a gram of each component, (components, elements)."""
    return np.array([_stoichiometry(name) / molar_mass(name) for name in components])


def atom_fractions(
    amounts: FloatArray, components: Sequence[str], by_weight: BoolArray
) -> FloatArray:
    """Each element's share of the atoms other than oxygen, in the order of `ELEMENTS`.

    `amounts` has a row per glass and a column per component, in any total: by weight in the
    rows that `by_weight` marks, and by moles in the others.
    """
    masses = np.array([molar_mass(name) for name in components])
    moles = np.where(by_weight[:, None], amounts / masses, amounts)
    atoms = moles @ np.array([_stoichiometry(name) for name in components])
    return atoms / atoms.sum(axis=1, keepdims=True)
