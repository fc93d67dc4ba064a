"""The transmutation chain: which nuclides are followed, with the short-lived ones collapsed."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
from endf.data import zam

from scripts.nuclear_library import evaluated
from scripts.nuclear_library.evaluated import HELIUM, Decay, Nuclide, name

Shares = dict[Nuclide, float]

YIELD_PARENTS = [zam(parent) for parent in ("U235", "U238", "Pu239", "Pu241")]
_LOADED = [zam(nuclide) for nuclide in ("U234", "U235", "U236", "U238", "Co59")]
# Short-lived, but they absorb neutrons first, or delay one that does.
_KEPT = {zam(nuclide) for nuclide in ("I135", "Xe135", "Am242")}
_N2N = {zam(nuclide) for nuclide in ("U235", "U236", "U238", "Pu239", "Pu240")}
_SHORTEST_HALF_LIFE_S = 86400.0
_SMALLEST_YIELD = 1e-9


class Evaluation:
    """One evaluation's decay data and yields, and where its short-lived nuclides lead."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.decays = evaluated.decay_data(label)
        self.yields = evaluated.fission_yields(label, YIELD_PARENTS)

    def collapse(self, followed: set[Nuclide]) -> Callable[[Nuclide], Shares]:
        """A function: from a new atom to all that it becomes, up to the first followed nuclide."""

        @cache
        def becomes(nuclide: Nuclide) -> Shares:
            if nuclide not in self.decays:
                # An isomer with no decay data falls to its ground state.
                return becomes((*nuclide[:2], 0)) if nuclide[2] else {}
            later = [] if nuclide in followed else self.decays[nuclide].daughters
            return mixed(becomes, [pair for pair in later if pair[0] != nuclide]) | {nuclide: 1.0}

        return becomes


def mixed(becomes: Callable[[Nuclide], Shares], parts: Iterable[tuple[Nuclide, float]]) -> Shares:
    shares: Shares = defaultdict(float)
    for nuclide, share in parts:
        for descendant, fraction in becomes(nuclide).items():
            shares[descendant] += share * fraction
    return dict(shares)


def _is_long_lived(decay: Decay) -> bool:
    return decay.half_life is None or decay.half_life[0] > _SHORTEST_HALF_LIFE_S


def _reactions(nuclide: Nuclide, available: Callable[[str], list[str]]) -> list[str]:
    protons, nucleons, _ = nuclide
    # Beyond these there is too little of anything to matter, and the chain must end.
    actinide = protons >= 90 and 230 <= nucleons <= 251 and nuclide != zam("Th234")
    if not (actinide or 72 <= nucleons <= 165 or nuclide == zam("Co59")):
        return []
    return [kind for kind in available(name(nuclide)) if kind != "n2n" or nuclide in _N2N]


def products_of(nuclide: Nuclide, kind: str) -> Shares:
    protons, nucleons, _ = nuclide
    if kind == "capture":
        return _branching().get(nuclide, {(protons, nucleons + 1, 0): 1.0})
    return {(protons, nucleons - 1, 0): 1.0} if kind == "n2n" else {}


_branching = cache(evaluated.capture_branching)


def _followed(evaluations: list[Evaluation], available: Callable[[str], list[str]]) -> set[Nuclide]:
    """The long-lived nuclides that fission, capture and decay reach, in any evaluation."""
    long_lived = _KEPT | {
        nuclide for e in evaluations for nuclide, decay in e.decays.items() if _is_long_lived(decay)
    }
    reached: set[Nuclide] = set()
    for evaluation in evaluations:
        becomes = evaluation.collapse(long_lived)
        seen: set[Nuclide] = set()
        waiting = _LOADED + [
            nuclide
            for independent, _ in evaluation.yields
            for nuclide, share in mixed(
                becomes, ((n, y[0]) for n, y in independent.items())
            ).items()
            # Only JEFF has the light nuclei of ternary fission.
            if share > _SMALLEST_YIELD and nuclide[1] > 60
        ]
        while waiting:
            for nuclide in (set(becomes(waiting.pop())) & long_lived) - seen:
                seen.add(nuclide)
                waiting += [daughter for daughter, _ in evaluation.decays[nuclide].daughters]
                for kind in _reactions(nuclide, available):
                    waiting += products_of(nuclide, kind)
        reached |= seen
    return reached


def _yield_parent(nuclide: Nuclide) -> int:
    """The index of the parent whose yields stand in for this nuclide's."""
    protons, nucleons, _ = nuclide
    return int(nucleons > 236) if protons <= 92 else 2 + int(nucleons > 240)


def build(available: Callable[[str], list[str]]) -> dict[str, np.ndarray]:
    """`available` names the reactions that have cross sections, for a nuclide's name."""
    evaluations = [Evaluation(label) for label in evaluated.EVALUATIONS]
    followed = _followed(evaluations, available)
    # Heavy nuclides first, then by mass and charge: so nearly every parent precedes its daughters.
    nuclides = sorted(followed, key=lambda n: (n == HELIUM, n[1] < 200, n[1], n[0], -n[2]))
    reactions = [(n, kind) for n in nuclides for kind in _reactions(n, available)]
    energy = evaluated.energy_per_fission()
    reactions = [(n, kind) for n, kind in reactions if kind != "fission" or n in energy]
    decays = evaluations[1].decays | evaluations[0].decays
    arrays = {
        "chain/nuclides": np.array([name(n) for n in nuclides]),
        "chain/mass_u": np.array([decays[n].mass_u for n in nuclides]),
        "chain/yield_parents": np.array([name(n) for n in YIELD_PARENTS]),
        "chain/reaction_target": np.array([nuclides.index(n) for n, _ in reactions]),
        "chain/reaction_kind": np.array([kind for _, kind in reactions]),
        "chain/reaction_yields": np.array([_yield_parent(n) for n, _ in reactions]),
        "chain/reaction_eV": np.array([energy[n] if k == "fission" else 0 for n, k in reactions]),
    }
    for evaluation in evaluations:
        parts = _decay_arrays(evaluation, nuclides) | _production(evaluation, nuclides, reactions)
        arrays |= {f"{evaluation.label}/{key}": values for key, values in parts.items()}
    return arrays


def as_matrix(rows: list[Shares], columns: list[Nuclide]) -> np.ndarray:
    return np.array([[row.get(nuclide, 0.0) for nuclide in columns] for row in rows])


def _decay_arrays(evaluation: Evaluation, nuclides: list[Nuclide]) -> dict[str, np.ndarray]:
    becomes, stable = evaluation.collapse(set(nuclides)), Decay(0.0)
    descent = [mixed(becomes, evaluation.decays.get(n, stable).daughters) for n in nuclides]
    short_lived = sorted({n for row in descent for n in row} - set(nuclides))
    decays = [evaluation.decays.get(n, stable) for n in nuclides + short_lived]
    half_life = np.array([decay.half_life or (np.inf, 0.0) for decay in decays])
    energy = np.array([decay.energy for decay in decays])
    return {
        "short_lived": np.array([name(n) for n in short_lived]),
        "half_life_s": half_life[:, 0],
        "half_life_sd": half_life[:, 1] / half_life[:, 0],
        "decay_eV": energy[:, 0],
        "decay_eV_sd": energy[:, 1] / np.maximum(energy[:, 0], 1),
        "branching": as_matrix(descent, nuclides),
        "short_lived_decays": as_matrix(descent, short_lived),
    }


def _production(
    evaluation: Evaluation, nuclides: list[Nuclide], reactions: list[tuple[Nuclide, str]]
) -> dict[str, np.ndarray]:
    becomes = evaluation.collapse(set(nuclides))
    yields, sds = [], []
    for independent, cumulative in evaluation.yields:
        shares = as_matrix([becomes(nuclide) for nuclide in independent], nuclides)
        mean, sd = np.array(list(independent.values())).T
        yields.append(mean @ shares)
        # Independent yields of one mass are anticorrelated: their sum is known as well as the
        # measured cumulative yield is, which is far better than adding their variances says.
        measured = np.array([cumulative.get(nuclide, (0, 0))[1] or np.inf for nuclide in nuclides])
        sds.append(np.minimum(np.sqrt(sd**2 @ shares**2), measured))
    kept = np.array(yields) > _SMALLEST_YIELD / 1000
    products = [mixed(becomes, products_of(*reaction).items()) for reaction in reactions]
    return {
        "yields": np.where(kept, yields, 0),
        "yields_sd": np.divide(sds, yields, out=np.zeros(kept.shape), where=kept),
        "reaction_products": as_matrix(products, nuclides),
    }
