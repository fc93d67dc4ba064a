"""What the networks see of a glass, and the trained networks in NumPy alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from afterheat.core.arrays import FloatArray, blocks
from afterheat.core.statistics.networks import forward
from afterheat.viscosity.oxides import ELEMENTS

# Elements that SciGlass holds too rarely to learn are counted with a chemical relative, the
# first of their group. Th to Pu are both counted with Zr and given an input of their own.
SPECIES = (
    *("Si", "B", "Al", "P", "Ge", "Ga In", "Li", "Na Ag", "K", "Cs Rb Tl", "Be", "Mg", "Ca", "Sr"),
    *("Ba Ra", "Zn", "Cd Hg", "Pb", "Bi", "Sb As", "Sn", "Te Se", "Ti", "Nb Ta", "Mo W V Tc Re"),
    *("Cr", "Mn", "Fe2", "Fe", "Ni Co", "Cu", "H", "S", "F", "Cl Br I", "N"),
    "Zr Hf Th Pa U Np Pu",
    "U Th Pa Np Pu",
    "Y Sc Tb Dy Ho Er Tm Yb Lu",
    "La Ce Pr Nd Pm Sm Eu Gd Ac Am Cm Cf",
    "Ru Rh Pd Pt Ir Os Au",
)
_ROLES = (
    "Li Na K Rb Cs Tl Ag",
    "Mg Ca Sr Ba Ra",
    "Zn Cd Hg Pb Mn Fe2 Co Ni Cu",
    "Bi Y Sc La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Ac Am Cm Cf",
    "Si",
    "B",
    "Al Ga",
    "Fe",
    "P Ge",
)


def _sums(groups: tuple[str, ...]) -> FloatArray:
    return np.array([[e in group.split() for group in groups] for e in ELEMENTS], dtype=float)


_TO_SPECIES, _TO_ROLES = _sums(SPECIES), _sums(_ROLES)


def species(fractions: FloatArray) -> FloatArray:
    """Atom fractions summed into `SPECIES`."""
    return fractions @ _TO_SPECIES


def position(fractions: FloatArray) -> FloatArray:
    """Coordinates in which distance weighs a minor species' first percent more than its tenth."""
    return np.sqrt(species(fractions) + 0.002)


def features(fractions: FloatArray) -> FloatArray:
    """Species' fractions, their roots and measures of the melt's structure, all of order one."""
    return np.hstack([8 * species(fractions), 3 * position(fractions), _structure(fractions)])


def _structure(fractions: FloatArray) -> FloatArray:
    """The charge balance that sets a melt's polymerisation.

    Modifiers first compensate tetrahedral Al and Fe, then turn B tetrahedral, and with what is
    left make non-bridging oxygens. The kinks between these regimes are hard to learn from data.
    """
    alkali, earth, divalent, trivalent, si, b, al, fe, other = (fractions @ _TO_ROLES).T
    formers = si + b + al + fe + other
    excess = alkali + 2 * (earth + divalent) + 3 * trivalent - al - fe
    spare = np.maximum(excess, 0)
    return np.column_stack(
        [
            7 * alkali,
            6 * earth,
            9 * divalent,
            25 * trivalent,
            5 * excess / (spare + formers + 0.01),
            25 * np.maximum(-excess, 0),
            np.log(0.02 + spare / (formers + 0.01)),
            20 * np.clip(alkali - al, 0, b),
            13 * np.minimum(spare, b),
            18 * np.minimum(alkali, al),
            8 * b / (b + si + 0.01),
            8 * al / (al + si + 0.01),
            3 * alkali / (alkali + earth + divalent + 0.01),
            3 * np.log(1.05 - si),
            0.8 * np.log(alkali + 0.01),
        ]
    )


# Few enough rows for the hidden layers to stay in the processor's cache.
_BLOCK_ROWS = 256


@dataclass(frozen=True)
class Networks:
    """Like-shaped SiLU networks, each with a linear path from its input to its output.

    Weights are (networks, inputs, outputs), and biases (networks, 1, outputs).
    """

    centre: FloatArray
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    linear: np.ndarray

    @classmethod
    def constant(cls, inputs: int, outputs: FloatArray) -> "Networks":
        """One network that gives these outputs whatever its inputs."""
        zeros = np.zeros((1, inputs, len(outputs)))
        return cls(np.zeros(inputs), [zeros], [outputs[None, None]], zeros)

    def __call__(self, inputs: FloatArray) -> FloatArray:
        """Every network's outputs, (networks, rows, outputs)."""
        centred = (inputs - self.centre).astype(np.float32)
        outputs = [self._forward(centred[rows]) for rows in blocks(len(centred), _BLOCK_ROWS)]
        return np.concatenate(outputs, axis=1, dtype=float)

    def _forward(self, inputs: np.ndarray) -> np.ndarray:
        layers = list(zip(self.weights, self.biases, strict=True))
        return forward(inputs, layers, _silu_of_twice)[-1] + inputs @ self.linear


def _silu_of_twice(total: np.ndarray) -> np.ndarray:
    """In place, and with no exponential to overflow."""
    total *= 1 + np.tanh(total)
    return total


def error_root(outputs: Any, xp: Any = np) -> Any:
    """An error network's six outputs as the triangular `root` of curves.

    Zeros give errors of the size usual between laboratories. `xp` is numpy or torch.
    """
    a, b, c = (xp.exp(xp.clip(outputs[..., i], -3, 3)) for i in range(3))
    ba, ca, cb = (outputs[..., i] for i in range(3, 6))
    rows = xp.stack([4 * a, 0 * a, 0 * a, b * ba, b, 0 * a, c * ca, c * cb, c], -1)
    return 0.06 * rows.reshape(*a.shape, 3, 3)
