"""The bias study beside its peers, on measured data, and over simulated campaigns."""

from benchmarks.bias.campaigns import calibration, domain, shuffled, unknown_histories
from benchmarks.bias.measured import area, clab, clab_variants, criticality, other_facilities
from benchmarks.bias.modern import extrapolation, modern_fuel
from benchmarks.bias.speed import forest_beside_scikit_learn, sizes

BENCH = [
    forest_beside_scikit_learn,
    calibration,
    unknown_histories,
    shuffled,
    domain,
    other_facilities,
    clab_variants,
    extrapolation,
    modern_fuel,
    sizes,
]
VALIDATE = [criticality, clab, area]
