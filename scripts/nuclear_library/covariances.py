"""Writes `covariances.npz`: the errors of one-group cross sections and of the chain's yields.

Usage: python -m scripts.nuclear_library.covariances FOLDER

FOLDER holds ENDF/B-VII.1's relative covariances in 56 groups, as `ZAM-ZAM-MT-MT.xlsx`. If a
reaction has the share w of its rate in each group, its one-group value has the relative variance
w C w. The shares are those of the model's own self-shielded spectra, over a fuel's life.
"""

import sys
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.depletion import library
from afterheat.depletion.cells import Cell, graphite_cell, light_water_cell
from afterheat.depletion.chain import evaluation_named, nuclides
from afterheat.depletion.covariances import SPECTRA
from afterheat.depletion.histories import through_burnups
from afterheat.depletion.irradiation import irradiate
from afterheat.depletion.spectrum import Lattice
from scripts.nuclear_library import evaluated
from scripts.nuclear_library.chain import YIELD_PARENTS, Evaluation, as_matrix

_MT = {"n2n": 16, "fission": 18, "capture": 102}
_WITHOUT_CORRELATIONS = "U238"
# For each spectrum a typical cell, with its burnup, specific power and boron.
_LIVES = {
    "light_water": (light_water_cell("PWR", "17x17", 4.0), 45, 30, 450),
    "mox": (light_water_cell("PWR", "17x17", 0.25, plutonium_wt_pct=8.0), 45, 30, 450),
    "graphite": (graphite_cell(), 0.7, 0.5, 0),
}


def rate_shares(
    edges: np.ndarray, cell: Cell, burnup: float, power: float, boron: float
) -> np.ndarray:
    """The share [reaction, group] of each reaction's events between ascending `edges`."""
    history = through_burnups(burnup * np.arange(0.05, 1, 0.1), power, boron)
    lattice, grid, shielded = Lattice(cell), library.grid(), library.reactions().shielded
    rates = np.zeros((len(nuclides().target), len(edges) - 1))
    for moles in irradiate(cell, history).cycle_ends.amounts:
        by_group, by_bin = lattice.flux(moles, boron)
        per_atom = _regrouped(lattice.by_group * by_group, grid.edges, edges)
        per_atom[shielded] += _regrouped(lattice.by_bin * by_bin, grid.bin_edges, edges)
        # A nuclide that this fuel never holds still gets the spectrum's shares.
        rates += per_atom * (moles[nuclides().target, None] + 1e-100)
    return rates / rates.sum(1, keepdims=True)


def _regrouped(rates: np.ndarray, descending: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Rates that are even in lethargy within their own groups, summed between `edges`."""
    below = np.pad(rates[:, ::-1].cumsum(1), ((0, 0), (1, 0)))
    return np.diff([np.interp(np.log(edges), np.log(descending[::-1]), row) for row in below])


def _root(covariance: np.ndarray) -> np.ndarray:
    """The symmetric square root. Rounding leaves some eigenvalues just below zero."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(values.clip(0)) @ vectors.T


def cross_sections(folder: Path) -> dict[str, np.ndarray]:
    """The square root of the covariance of [spectrum, reaction], and the share that it covers."""
    chain = nuclides()
    groups = pd.read_excel(folder / "922350-922350-18-18.xlsx", engine="openpyxl").columns
    edges = np.unique([[float(edge) for edge in text[1:-1].split(",")] for text in groups])
    shares = np.array([rate_shares(edges, *_LIVES[spectrum]) for spectrum in SPECTRA])
    covered = np.zeros(shares.shape[:2])
    covariance, root = np.zeros(2 * covered.shape), np.zeros((covered.size, covered.size))
    for target in np.unique(chain.target):
        protons, nucleons, state = evaluated.named(chain.names[target])
        code = f"{protons}{nucleons:03}{state}"
        own = sorted(np.flatnonzero(chain.target == target), key=lambda at: _MT[chain.kind[at]])
        for a, b in combinations_with_replacement(own, 2):
            path = folder / f"{code}-{code}-{_MT[chain.kind[a]]}-{_MT[chain.kind[b]]}.xlsx"
            if not path.exists():
                continue
            # The rows are the first reaction's: only so is fission with capture positive definite.
            by_group = pd.read_excel(path, engine="openpyxl").to_numpy(float)
            covariance[:, a, :, b] = shares[:, a] @ by_group @ shares[:, b].T
            covariance[:, b, :, a] = covariance[:, a, :, b].T
            if a == b:
                # A variance of zero means that there is no evaluation at that energy.
                covered[:, a] = shares[:, a] @ (by_group.diagonal() > 0)
        block = np.ix_(*2 * [np.flatnonzero(np.tile(chain.target == target, len(SPECTRA)))])
        root[block] = _root(covariance.reshape(root.shape)[block])
    return {"root": root.astype(np.float32), "evaluated_share": covered.clip(0, 1)}


def _evaluated_yields(parent: evaluated.Nuclide, decays: Evaluation) -> np.ndarray:
    """JEFF-4.0's relative covariance of independent yields, summed into the followed nuclides."""
    followed = [evaluated.named(name) for name in nuclides().names]
    products, correlation = evaluated.yield_correlations(parent)
    [(independent, _)] = evaluated.fission_yields("JEFF-4.0", [parent])
    mean, sd = np.array([independent[product] for product in products]).T
    becomes = decays.collapse(set(followed))
    shares = as_matrix([becomes(product) for product in products], followed)
    total = mean @ shares
    slopes = np.divide(sd[:, None] * shares, total, out=np.zeros(shares.shape), where=total > 0)
    return slopes.T @ correlation @ slopes


def _constrained_yields(row: int) -> np.ndarray:
    """ENDF/B's variances, given that a fission makes exactly one light and one heavy fragment."""
    data = evaluation_named("ENDF/B")
    mean, prior = data.constants.yields[row], np.diag(data.relative_sd.yields[row] ** 2)
    light = nuclides().mass_u < mean @ nuclides().mass_u / 2
    sums = np.array([mean * light, mean * ~light])
    return prior - prior @ sums.T @ np.linalg.solve(sums @ prior @ sums.T, sums @ prior)


def yields() -> dict[str, np.ndarray]:
    """A yield that has no covariance gets a standard deviation of zero, and no correlations."""
    decays = Evaluation("JEFF")
    has_own = np.array(nuclides().yield_parents) != _WITHOUT_CORRELATIONS
    sds, roots = [], []
    for row, parent in enumerate(YIELD_PARENTS):
        covariance = _evaluated_yields(parent, decays) if has_own[row] else _constrained_yields(row)
        sds.append(np.sqrt(covariance.diagonal()))
        scale = np.where(sds[-1] > 0, sds[-1], 1)
        root = _root(covariance / np.outer(scale, scale) + np.diag(sds[-1] == 0))
        roots.append(np.where(np.abs(root) > 1e-4, root, 0))
    return {
        "relative_sd": np.array(sds),
        "correlation_root": np.array(roots, np.float16),
        "evaluated": (np.array(sds) > 0) & has_own[:, None],
    }


def main(folder: Path) -> None:
    sections = {"cross_sections": cross_sections(folder), "yields": yields()}
    arrays = {f"{at}/{key}": value for at, part in sections.items() for key, value in part.items()}
    np.savez_compressed(library.path_of("covariances"), allow_pickle=False, **arrays)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
