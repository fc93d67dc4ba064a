"""The exponential of a sparse transmutation matrix, by Chebyshev rational approximation (CRAM).

Bateman's equations dn/dt = A n have the solution n(t) = exp(At) n(0). Half-lives run from hours
to billions of years, which defeats a power series. But the eigenvalues of At lie close to the
negative real axis, and on all of that axis one rational function of order 16 matches exp(x) to
about 1e-15, however long the step. Its poles θ and residues α come in eight conjugate pairs, so

    n(t) = 2 Re Σ α (At - θ I)⁻¹ n(0),    summed over eight poles.

(The function's limit at -∞, 2e-16, is left out.) That is eight sparse linear systems:

1. `pattern` runs Gaussian elimination once on the places of the entries, without numbers. It
   finds the entries that elimination fills in, and lists every multiply-and-subtract in order.
2. `evolve` puts in the numbers. For each pole it runs down that list, which factors the matrix
   into lower and upper triangles, solves forwards and then backwards, and adds up the solutions.

No pivoting is needed: a nuclide's removal, on the diagonal, is about as large as all that it
turns into, and no pole is near the real axis.

References
----------
Pusa (2011), Nucl. Sci. Eng. 169, 155, for the method and its coefficients.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from afterheat.core.arrays import FloatArray, IntArray

# Unsigned, which spares Numba a test for a negative index at each use.
Indices = NDArray[np.uint32]

_POLES = np.array(
    [
        -10.843917078696988026 + 19.277446167181652284j,
        -5.2649713434426468895 + 16.220221473167927305j,
        5.9481522689511774808 + 3.5874573620183222829j,
        3.5091036084149180974 + 8.4361989858843750826j,
        6.4161776990994341923 + 1.1941223933701386874j,
        1.4193758971856659786 + 10.925363484496722585j,
        4.9931747377179963991 + 5.9968817136039422260j,
        -1.4139284624888862114 + 13.497725698892745389j,
    ]
)
_RESIDUES = np.array(
    [
        -5.0901521865224915650e-7 - 2.4220017652852287970e-5j,
        2.1151742182466030907e-4 + 4.3892969647380673918e-3j,
        1.1339775178483930527e2 + 1.0194721704215856450e2j,
        1.5059585270023467528e1 - 5.7514052776421819979j,
        -6.4500878025539646595e1 - 2.2459440762652096056e2j,
        -1.4793007113557999718 + 1.7686588323782937906j,
        -6.2518392463207918892e1 - 1.1190391094283228480e1j,
        4.1023136835410021273e-2 - 1.5743466173455468191e-1j,
    ]
)
# What is left of a nuclide below this share of its initial amount is the approximation's noise.
_NOISE = 1e-13


class Pattern(NamedTuple):
    """A matrix that is a sum of terms, each a coefficient times a rate, and its elimination.

    Entries are stored row by row, with room for those that elimination fills in.
    """

    coefficient: FloatArray  # [term]
    entry: Indices  # [term]
    rate: Indices  # [term]
    row_start: Indices  # [row + 1]
    diagonal: Indices  # [row]
    column: Indices  # [entry]
    # Rows (target, lower, pivot's row, upper): target -= lower × upper / pivot.
    updates: Indices
    update_start: Indices  # [row + 1]


def pattern(
    size: int, rows: IntArray, columns: IntArray, rate: IntArray, coefficient: FloatArray
) -> Pattern:
    """The pattern of the matrix with `coefficient` × rates[`rate`] at each (row, column).

    Elimination is cheapest where most parents come before their daughters.
    """
    filled = [{row} for row in range(size)]
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        filled[row].add(column)
    entry: dict[tuple[int, int], int] = {}
    upper: list[list[int]] = []
    updates: list[tuple[int, int, int, int]] = []
    row_start, update_start = [0], [0]
    for row, present in enumerate(filled):
        # Clearing an entry left of the diagonal brings in the rest of that pivot's row, which
        # may add entries to clear further right.
        pivot = -1
        while (pivot := min(column for column in present if column > pivot)) < row:
            present.update(upper[pivot])
        ordered = sorted(present)
        entry |= {(row, column): at for at, column in enumerate(ordered, len(entry))}
        upper.append([column for column in ordered if column > row])
        updates += [
            (entry[row, column], entry[row, pivot], pivot, entry[pivot, column])
            for pivot in ordered
            if pivot < row
            for column in upper[pivot]
        ]
        row_start.append(len(entry))
        update_start.append(len(updates))
    indices = (
        [entry[pair] for pair in zip(rows.tolist(), columns.tolist(), strict=True)],
        rate,
        row_start,
        [entry[row, row] for row in range(size)],
        [column for _, column in entry],
        np.reshape(updates, (-1, 4)),
        update_start,
    )
    return Pattern(coefficient, *(np.array(values, np.uint32) for values in indices))


# No fastmath: with it, freshly compiled code and cached code differ in their last digits.
@njit(cache=True, error_model="numpy")
def evolve(matrix: Pattern, rates: FloatArray, seconds: float, initial: FloatArray) -> FloatArray:
    """exp(A × seconds) × initial, for the matrix A with these rates per second."""
    coefficient, entry, rate, row_start, diagonal, column, updates, update_start = matrix
    size = len(initial)
    # At, entry by entry.
    entries = np.zeros(len(column))
    for term in range(len(entry)):
        entries[entry[term]] += coefficient[term] * rates[rate[term]] * seconds
    # The poles' systems share their pattern, so they are solved side by side, in the last axis.
    poles, result = len(_POLES), np.zeros(size)
    lu = np.empty((len(column), poles), np.complex128)
    inverse_pivot = np.empty((size, poles), np.complex128)
    solution = np.empty((size, poles), np.complex128)
    # Downwards. The lower triangle is kept without its division by the pivots, which is done on
    # `solution` instead.
    for row in range(size):
        for at in range(row_start[row], row_start[row + 1]):
            for pole in range(poles):
                lu[at, pole] = entries[at]
        # Eliminate what is left of this row's diagonal, with the rows above.
        for at in range(update_start[row], update_start[row + 1]):
            target, lower = updates[at, 0], updates[at, 1]
            pivot, upper = updates[at, 2], updates[at, 3]
            for pole in range(poles):
                lu[target, pole] -= lu[lower, pole] * inverse_pivot[pivot, pole] * lu[upper, pole]
        for pole in range(poles):
            # The pole changes only the diagonal, so it is subtracted here.
            shifted = lu[diagonal[row], pole] - _POLES[pole]
            scale = 1 / (shifted.real**2 + shifted.imag**2)
            inverse_pivot[row, pole] = complex(shifted.real * scale, -shifted.imag * scale)
            # Forward substitution.
            remainder = initial[row] + 0j
            for at in range(row_start[row], diagonal[row]):
                remainder -= lu[at, pole] * solution[column[at], pole]
            solution[row, pole] = remainder * inverse_pivot[row, pole]
    # Upwards: back substitution. The conjugate pole gives the conjugate, hence twice the real part.
    for row in range(size - 1, -1, -1):
        for at in range(diagonal[row] + np.uint32(1), row_start[row + 1]):
            for pole in range(poles):
                known = lu[at, pole] * solution[column[at], pole]
                solution[row, pole] -= known * inverse_pivot[row, pole]
        for pole in range(poles):
            result[row] += 2 * (_RESIDUES[pole] * solution[row, pole]).real
    return np.where(result > _NOISE * initial, result, 0.0)


@njit(cache=True)
def evolve_each(
    matrix: Pattern, rates: FloatArray, seconds: FloatArray, initial: FloatArray
) -> FloatArray:
    """[case, time, nuclide], from each case's own row of `rates` and of `initial`."""
    result = np.empty((len(initial), len(seconds), initial.shape[1]))
    for case in range(len(initial)):
        for time in range(len(seconds)):
            result[case, time] = initial[case]
            if seconds[time] > 0:
                result[case, time] = evolve(matrix, rates[case], seconds[time], initial[case])
    return result
