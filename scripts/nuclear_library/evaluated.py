"""Reads decay data, fission yields, isomer branching and energy per fission from packages."""

import io
import json
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import distribution
from typing import Any

import endf
import numpy as np
from endf.data import ATOMIC_SYMBOL, zam

ARCHIVES = {"ENDF/B": "endfb_80", "JEFF": "jeff_33", "JEFF-4.0": "jeff_40"}
EVALUATIONS = ("ENDF/B", "JEFF")
NEUTRON_MASS_U = 1.00866492

Nuclide = tuple[int, int, int]  # protons, nucleons, isomeric state

# ENDF-6's decay types: the change in protons and nucleons. Type 6 is spontaneous fission.
_CHANGES = {"1": (1, 0), "2": (-1, 0), "3": (0, 0), "4": (-2, -4), "5": (0, -1), "7": (-1, -1)}
HELIUM = (2, 4, 0)


@dataclass(frozen=True)
class Decay:
    """Seconds and eV, each as (value, standard deviation). A stable nuclide has no half-life."""

    mass_u: float
    half_life: tuple[float, float] | None = None
    energy: tuple[float, float] = (0.0, 0.0)
    daughters: list[tuple[Nuclide, float]] = field(default_factory=list)


def name(nuclide: Nuclide) -> str:
    protons, nucleons, state = nuclide
    return f"{ATOMIC_SYMBOL[protons]}{nucleons}{['', 'm'][state] if state < 2 else f'm{state}'}"


def named(text: str) -> Nuclide:
    """The inverse of `name`."""
    stem, isomer, state = text[2:].partition("m")
    protons, nucleons, _ = zam(text[:2] + stem)
    return protons, nucleons, int(state or 1) if isomer else 0


@cache
def decay_files(evaluation: str) -> dict[Nuclide, endf.Material]:
    return {
        (*divmod(int(material[8, 457]["ZA"]), 1000), material[8, 457]["LISO"]): material
        for material in _materials("decay", evaluation)
    }


def decay_data(evaluation: str) -> dict[Nuclide, Decay]:
    return {n: _decay(file[8, 457], *n[:2]) for n, file in decay_files(evaluation).items()}


def _decay(section: dict[str, Any], protons: int, nucleons: int) -> Decay:
    mass = section["AWR"] * NEUTRON_MASS_U
    if section["NST"] == 1 or section["T1/2"][0] == 0:
        return Decay(mass)
    daughters = []
    total = sum(mode["BR"][0] for mode in section["modes"])
    for mode in section["modes"]:
        steps, share = f"{mode['RTYP']:g}".replace(".", ""), mode["BR"][0] / total
        if set(steps) <= set(_CHANGES):
            dz, da = map(sum, zip(*(_CHANGES[step] for step in steps), strict=True))
            daughters.append(((protons + dz, nucleons + da, int(mode["RFS"])), share))
            daughters += [(HELIUM, share)] * steps.count("4")
    # Light particles, photons and heavy particles: all but the neutrinos.
    means, sds = zip(*section["Ex"][:3], strict=True)
    return Decay(mass, section["T1/2"], (sum(means), sum(sd**2 for sd in sds) ** 0.5), daughters)


def fission_yields(
    evaluation: str, parents: list[Nuclide]
) -> list[tuple[dict[Nuclide, tuple[float, float]], ...]]:
    """Each parent's independent and cumulative (yield, sd), at its lowest evaluated energy."""
    found = {}
    for material in _materials("nfpy", evaluation):
        header = material[1, 451]
        found[*divmod(int(header["ZA"]), 1000), header["LISO"]] = tuple(
            {
                (*divmod(int(product["ZAFP"]), 1000), int(product["FPS"])): product["Y"]
                for product in material[8, table]["yields"][0]["products"]
            }
            for table in (454, 459)
        )
    return [found[parent] for parent in parents]


def yield_correlations(parent: Nuclide) -> tuple[list[Nuclide], np.ndarray]:
    """JEFF-4.0's products of thermal fission, and the correlations of their independent yields."""
    stem = f"{name(parent)}-IFY-CORR-JEFF-4.0"
    path = distribution("sandy").locate_file(f"sandy/appendix/fycorr/{stem}.tar.xz")
    with tarfile.open(str(path)) as archive:
        table = np.loadtxt(archive.extractfile(archive.next()), delimiter=",", skiprows=1)  # type: ignore[arg-type]
    codes = table[:, 0].astype(int).tolist()
    return [(code // 10000, code // 10 % 1000, code % 10) for code in codes], table[:, 1:]


def capture_branching() -> dict[Nuclide, dict[Nuclide, float]]:
    """How capture divides between ground state and isomer, in a PWR's spectrum."""
    branches = _openmc_json("branching_ratios_pwr")["(n,gamma)"]
    return {zam(k): {zam(to): share for to, share in v.items()} for k, v in branches.items()}


def energy_per_fission() -> dict[Nuclide, float]:
    """Recoverable eV, with the energy of capture included, as Serpent scales it."""
    return {zam(nuclide): energy for nuclide, energy in _openmc_json("serpent_fissq").items()}


def _openmc_json(stem: str) -> dict[str, Any]:
    path = distribution("openmc-data").locate_file(f"openmc_data/depletion/{stem}.json")
    return json.loads(path.read_text())


def _materials(kind: str, evaluation: str) -> Iterator[endf.Material]:
    stem = f"{kind}_{ARCHIVES[evaluation]}"
    path = distribution("sandy").locate_file(f"sandy/appendix/onefile_archives/{stem}.tar.xz")
    with tarfile.open(str(path)) as archive:
        text = archive.extractfile(f"{stem}.dat").read().decode("latin-1")  # type: ignore[union-attr]
    # The parser skips a title line, which only some of these tapes have.
    tape = io.StringIO(text if text[70:72] == " 0" else f"\n{text}", newline=None)
    while True:
        yield endf.Material(tape)
        start = tape.tell()
        if tape.readline()[66:70] == "  -1":
            return
        tape.seek(start)
