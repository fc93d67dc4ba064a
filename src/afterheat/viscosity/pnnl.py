"""PNNL's published models of Hanford waste glass: PNNL-38953 Rev. 0 (2026).

Each is a polynomial in the fractions of oxides, with its coefficients in `pnnl.yaml`:

    viscosity           log10 Pa·s
    conductivity        log10 S/m
    sulfate             solubility, wt% SO3
    k3_corrosion        ln of the neck loss of K-3 refractory, in inches, with bubbling
    liquidus_phosphate  °C
    liquidus_zirconia   °C
    spinel              vol% at 950 °C
    pct                 ln of the Product Consistency Test's normalised release, in g/L
    tclp                ln of the toxicity leach test's normalised release, in mg/L

The models know one oxide of each element, so a glass is first restated in those: U3O8 as UO3, FeO
as Fe2O3, and the lanthanides and yttrium together as Ln2O3.
"""

from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import numpy as np
import yaml

from afterheat.core.arrays import FloatArray
from afterheat.viscosity.oxides import ELEMENTS, atoms_per_gram, molar_mass

_LANTHANIDES = (
    "Y2O3 La2O3 Ce2O3 Pr2O3 Nd2O3 Pm2O3 Sm2O3 Eu2O3 Gd2O3 Tb2O3 Dy2O3 Ho2O3 Er2O3 Tm2O3 Yb2O3 Lu2O3"
)
_REPORTED = f"""
    SiO2 B2O3 Al2O3 P2O5 GeO2 Ga2O3 In2O3 Li2O Na2O K2O Rb2O Cs2O Tl2O Ag2O BeO MgO CaO SrO BaO RaO
    ZnO CdO HgO PbO Bi2O3 Sb2O3 As2O5 SnO2 TeO2 SeO2 TiO2 ZrO2 HfO2 V2O5 Nb2O5 Ta2O5 Cr2O3 MoO3 WO3
    MnO Tc2O7 Re2O7 Fe2O3 CoO NiO CuO RuO2 Rh2O3 PdO PtO2 IrO2 OsO2 Au2O3 Sc2O3 Ac2O3 ThO2 Pa2O5 UO3
    NpO2 PuO2 Am2O3 Cm2O3 Cf2O3 H2O SO3 F Cl Br I {_LANTHANIDES}
""".split()
OTHERS = "Others"
# The melter tolerates this much less sulfate than the glass dissolves, in wt% SO3.
SULFATE_OFFSET = 0.33
# A liquidus model applies from this mass fraction of its oxide.
LIQUIDUS_FROM = {"liquidus_phosphate": ("P2O5", 0.01), "liquidus_zirconia": ("ZrO2", 0.027)}

_PUBLISHED = yaml.safe_load(files(__package__).joinpath("pnnl.yaml").read_bytes())
# The oxides that some model names, and last all the others together.
NAMED = (*(name for name in _PUBLISHED["ranges"] if name != OTHERS), "BaO", OTHERS)


def _named(oxide: str) -> int:
    name = "Ln2O3" if oxide in _LANTHANIDES.split() else oxide
    return NAMED.index(name if name in NAMED else OTHERS)


def _restatement() -> FloatArray:
    """Grams of each reported oxide in a mole of each element, (elements, oxides)."""
    atoms = atoms_per_gram(_REPORTED).T
    atoms[ELEMENTS.index("Fe2")] = atoms[ELEMENTS.index("Fe")]
    return np.divide(1, atoms, out=np.zeros_like(atoms), where=atoms > 0)


_GRAMS = _restatement()
_TO_NAMED = np.eye(len(NAMED))[[_named(oxide) for oxide in _REPORTED]]
_NAMED_GRAMS = _GRAMS @ _TO_NAMED
_NAMED_MOLES = _GRAMS / [molar_mass(oxide) for oxide in _REPORTED] @ _TO_NAMED


def fractions_of(atoms: FloatArray, by_moles: bool = False) -> FloatArray:
    """Mass or mole fractions of `NAMED`, from amounts of `ELEMENTS` in any total."""
    amounts = atoms @ (_NAMED_MOLES if by_moles else _NAMED_GRAMS)
    return amounts / np.maximum(amounts.sum(axis=1, keepdims=True), 1e-300)


@dataclass(frozen=True)
class PropertyModel:
    """One published model. With `vft_A` the polynomial is the B of A + B / (T − T0)."""

    by_moles: bool
    rmse: float
    terms: dict[str, float]
    without: str | None = None
    vft_A: float | None = None
    vft_T0_K: float = 0.0

    def __call__(self, atoms: FloatArray, kelvin: FloatArray | float = np.nan) -> FloatArray:
        """The property of each row of amounts of `ELEMENTS`."""
        x = fractions_of(atoms, self.by_moles)
        if self.without:
            x[:, NAMED.index(self.without)] = 0
            x /= np.maximum(x.sum(axis=1, keepdims=True), 1e-300)
        total = x @ self._linear
        for term, coefficient in self.terms.items():
            if "*" in term:
                total += coefficient * x[:, [NAMED.index(f) for f in term.split("*")]].prod(axis=1)
        return total if self.vft_A is None else self.vft_A + total / (kelvin - self.vft_T0_K)

    @cached_property
    def _linear(self) -> FloatArray:
        return np.array([self.terms.get(name, self.terms[OTHERS]) for name in NAMED])


MODELS = {name: PropertyModel(**model) for name, model in _PUBLISHED["models"].items()}


def nepheline(atoms: FloatArray) -> FloatArray:
    """The height above the boundary of nepheline's field, in a ternary diagram of unit side."""
    x = dict(zip(NAMED, fractions_of(atoms, by_moles=True).T, strict=True))
    formers = x["SiO2"] + 2 * x["B2O3"] + 1.5 * x["P2O5"]
    total = x["Na2O"] + 0.4 * x["Li2O"] + 0.3 * x["CaO"] + x["Al2O3"] + formers + 1e-300
    along, height = (x["Al2O3"] + formers / 2) / total, np.sqrt(3) / 2 * formers / total
    return height - np.polynomial.polynomial.polyval(along, _PUBLISHED["nepheline_boundary"])


def _sum_of(name: str) -> FloatArray:
    """What each of `NAMED` counts for in a range's name, such as `SiO2+2 B2O3`."""
    if name == OTHERS:
        return np.array([oxide == OTHERS or oxide not in _PUBLISHED["ranges"] for oxide in NAMED])
    terms = (term.rpartition(" ") for term in name.split("+"))
    return np.sum([float(k or 1) * (np.array(NAMED) == oxide) for k, _, oxide in terms], axis=0)


RANGED = tuple(_PUBLISHED["ranges"] | _PUBLISHED["ranges_of_sums"])
RANGES = np.array([*_PUBLISHED["ranges"].values(), *_PUBLISHED["ranges_of_sums"].values()])
_TO_RANGED = np.column_stack([_sum_of(name) for name in RANGED])


def ranged_fractions(atoms: FloatArray) -> FloatArray:
    """Mass fractions of `RANGED`, to set against their `RANGES`."""
    return fractions_of(atoms) @ _TO_RANGED


def excess(atoms: FloatArray) -> FloatArray:
    """The mass fractions by which each glass lies outside the models' ranges, (glasses, 3).

    They are summed over single oxides, and over the ranges of sums. The third is the lack of boron.
    """
    x, singles, boron = ranged_fractions(atoms), len(_PUBLISHED["ranges"]), RANGED.index("B2O3")
    outside = np.abs(x - np.clip(x, *RANGES.T))
    lack = np.maximum(RANGES[boron, 0] - x[:, boron], 0)
    return np.column_stack([outside[:, :singles].sum(1), outside[:, singles:].sum(1), lack])


def retention(atoms: FloatArray) -> FloatArray:
    """The share of the mass that stays in Hanford's melter, for rows of amounts of `ELEMENTS`."""
    published, grams = _PUBLISHED["retention"], atoms @ _GRAMS
    return (
        grams
        @ [published.get(oxide, published[OTHERS]) for oxide in _REPORTED]
        / np.maximum(grams.sum(axis=1), 1e-300)
    )
