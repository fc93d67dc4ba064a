"""Writes `emissions.npz`: neutrons and photons per decay, and the short-lived nuclides' term.

Usage: python -m scripts.nuclear_library.emissions
"""

from functools import cache
from typing import Any

import numpy as np

from afterheat.depletion.chain import evaluation_named, nuclides
from afterheat.depletion.cram import evolve_each, pattern
from afterheat.depletion.library import path_of
from afterheat.depletion.short_lived import SECONDS
from afterheat.depletion.sources import GAMMA_EDGES_MEV
from scripts.nuclear_library.chain import Evaluation, Shares, as_matrix, mixed, products_of
from scripts.nuclear_library.evaluated import EVALUATIONS, Nuclide, decay_files, named

# ENDF-6's numbers for kinds of radiation, and for a mode of decay.
_GAMMA, _ALPHA, _X_RAY, _SPONTANEOUS_FISSION = 0, 4, 9, 6
_CONTINUUM_STEP_EV = 5e3
_GROUPS = len(GAMMA_EDGES_MEV) - 1


def alpha_n_yield(energy_eV: np.ndarray) -> np.ndarray:
    """Neutrons for each alpha particle that stops in actinide dioxide.

    Assumed: a power law through the customary yields of Pu-239, Pu-238 and Cm-242 in their
    oxides (38, 1.34e4 and 3.8e6 per second and gram), which are recalled and not from a source.
    """
    return 2.1e-8 * (energy_eV / 5.49e6) ** 3.7


def _spectra(evaluation: str, nuclide: Nuclide, *kinds: int) -> list[dict[str, Any]]:
    file = decay_files(evaluation).get(nuclide)
    return [s for s in file[8, 457].get("spectra", []) if s["STYP"] in kinds] if file else []


def _lines(spectra: list[dict[str, Any]]) -> np.ndarray:
    """The energies of the discrete lines, and their numbers per decay."""
    lines = [(x["ER"][0], x["RI"][0] * s["FD"][0]) for s in spectra for x in s.get("discrete", [])]
    return np.reshape(lines, (-1, 2)).T


def _continua(spectra: list[dict[str, Any]], of_fission: bool) -> np.ndarray:
    """Like `_lines`, for the continuous spectra: those of spontaneous fission, or the others."""
    parts = [np.empty((2, 0))]
    for spectrum in spectra:
        continuum = spectrum.get("continuous")
        if continuum and (continuum["RTYP"] == _SPONTANEOUS_FISSION) == of_fission:
            density, step = continuum["RP"], _CONTINUUM_STEP_EV
            energy = np.arange(density.x[0] + step / 2, density.x[-1], step)
            parts.append(np.array([energy, density(energy) * step * spectrum["FC"][0]]))
    return np.hstack(parts)


def neutrons(evaluation: str, nuclide: Nuclide) -> np.ndarray:
    """Per decay: from spontaneous fission, and from (α,n)."""
    energy, alphas = _lines(_spectra(evaluation, nuclide, _ALPHA))
    file, from_fission = decay_files(evaluation).get(nuclide), 0.0
    if file and (1, 452) in file:
        modes = file[8, 457]["modes"]
        fissions = sum(mode["BR"][0] for mode in modes if mode["RTYP"] == _SPONTANEOUS_FISSION)
        from_fission = fissions * file[1, 452]["C"][0]
    return np.array([from_fission, alphas @ alpha_n_yield(energy)])


@cache
def photons(evaluation: str, nuclide: Nuclide) -> np.ndarray:
    """Photons and their MeV per decay [2, group].

    A spectrum is scaled to the evaluated mean photon energy, since many are incomplete. Where
    there is none, that energy is given to photons of at most 1 MeV.
    """
    file = decay_files(evaluation).get(nuclide)
    spectra = _spectra(evaluation, nuclide, _GAMMA, _X_RAY)
    mean_eV = file[8, 457]["Ex"][1][0] if file and "Ex" in file[8, 457] else 0.0
    mean_eV = max(mean_eV - np.dot(*_continua(spectra, of_fission=True)), 0)
    energy, number = np.hstack([_lines(spectra), _continua(spectra, of_fission=False)])
    if not energy @ number:
        energy, number = np.clip([mean_eV], 1, 1e6), np.ones(1)
    # Only JEFF has the photons of spontaneous fission, which lead above 4 MeV.
    of_fission = _continua(_spectra("JEFF", nuclide, _GAMMA), of_fission=True)
    energy, number = np.hstack([[energy, number * mean_eV / (energy @ number)], of_fission])
    group = np.searchsorted(GAMMA_EDGES_MEV[1:-1], energy / 1e6, side="right")
    return np.array([np.bincount(group, w, _GROUPS) for w in (number, number * energy / 1e6)])


def per_decay(label: str) -> dict[str, np.ndarray]:
    """For each followed nuclide, with what its short-lived daughters emit."""
    data = evaluation_named(label)
    decays = np.hstack([np.eye(len(data.branching)), data.short_lived_decays])
    return {
        emit.__name__: np.tensordot(decays, [emit(label, named(n)) for n in data.emitters], 1)
        .swapaxes(0, 1)
        .astype(np.float32)
        for emit in (neutrons, photons)
    }


class _FullChains:
    """Every nuclide that the sources decay through, and how the model's chain sums them up."""

    def __init__(self, evaluation: Evaluation, sources: list[Shares]) -> None:
        decays, followed = evaluation.decays, [named(name) for name in nuclides().names]
        one_step, to_the_end = evaluation.collapse(set(decays)), evaluation.collapse(set())
        reached = {n for source in sources for n in mixed(to_the_end, source.items())}
        # Heavy, then neutron-rich, then excited first: parents precede their daughters.
        self.nuclides = sorted(reached, key=lambda n: (-n[1], n[0], -n[2]))
        lives = [(decays[n].half_life or (np.inf,))[0] for n in self.nuclides]
        self.decay_per_s = np.log(2) / np.array(lives)
        daughters = [[d for d in decays[n].daughters if d[0] != n] for n in self.nuclides]
        self.born = as_matrix([mixed(one_step, s.items()) for s in sources], self.nuclides)
        self.branching = as_matrix([mixed(one_step, d) for d in daughters], self.nuclides)
        self.descent = as_matrix([to_the_end(n) for n in self.nuclides], self.nuclides)
        becomes = evaluation.collapse(set(followed))
        is_followed = np.array([n in followed for n in self.nuclides])
        self.collapsed = as_matrix([becomes(n) for n in self.nuclides], self.nuclides) * is_followed

    def excess(self) -> np.ndarray:
        """Decays still to come [time, source, nuclide] after one reaction, beyond the model's.

        The emission t after an endless irradiation is all that one reaction emits from t on.
        """
        full = self._cooled(self.born, self.branching)
        model = self._cooled(self.born @ self.collapsed, self.branching @ self.collapsed)
        return (full - model).swapaxes(0, 1) @ self.descent * (self.decay_per_s > 0)

    def _cooled(self, atoms: np.ndarray, branching: np.ndarray) -> np.ndarray:
        net = branching - np.eye(len(branching))
        parent, daughter = np.nonzero(net)
        matrix = pattern(len(net), daughter, parent, parent, net[parent, daughter])
        return evolve_each(matrix, np.tile(self.decay_per_s, (len(atoms), 1)), SECONDS, atoms)


def short_lived(label: str) -> dict[str, np.ndarray]:
    """The tables of `afterheat.depletion.short_lived`.

    The sources are the four sets of yields, and each other reaction whose term is of any size.
    """
    chain, evaluation = nuclides(), Evaluation(label)
    others = np.flatnonzero(chain.kind != "fission")
    sources = [{n: y[0] for n, y in independent.items()} for independent, _ in evaluation.yields]
    sources += [products_of(named(chain.names[chain.target[r]]), chain.kind[r]) for r in others]
    fissions = np.eye(len(evaluation.yields))[chain.yields_of] * (chain.kind == "fission")[:, None]
    feeds = np.hstack([fissions, np.eye(len(fissions))[:, others]])

    full = _FullChains(evaluation, sources)
    excess = full.excess()
    # What is left after a year is under 0.01% of the heat then. Without it the term ends smoothly.
    excess -= excess[-1]
    energy = excess @ [evaluation.decays[n].energy[0] for n in full.nuclides]
    kept = np.abs(energy).max(0) > 1e3
    excess = np.where(np.abs(excess) > 1e-11, excess, 0)[:, kept]
    tables = {
        "feeds": feeds[:, kept],
        "eV": energy[:, kept],
        "decays": excess.sum(-1),
        "photons": np.tensordot(excess, [photons(label, n) for n in full.nuclides], 1),
    }
    return {name: table.astype(np.float32) for name, table in tables.items()}


def main() -> None:
    arrays = {
        f"{label}/{section.__name__}/{name}": values
        for label in EVALUATIONS
        for section in (per_decay, short_lived)
        for name, values in section(label).items()
    }
    np.savez_compressed(path_of("emissions"), allow_pickle=False, **arrays)


if __name__ == "__main__":
    main()
