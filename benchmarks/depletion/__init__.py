"""The depletion model beside measurements, other codes and the clock."""

from benchmarks.depletion.assays import other_reactors
from benchmarks.depletion.calorimetry import calorimetry, calorimetry_variants, coverage
from benchmarks.depletion.graphite import graphite
from benchmarks.depletion.mox import mox
from benchmarks.depletion.nuclear_uncertainty import nuclear_uncertainty
from benchmarks.depletion.numerics import fleet_accuracy, solver, step_size
from benchmarks.depletion.openmc_pin import openmc_pin
from benchmarks.depletion.short_cooling import decay_heat_standard, fission_calorimetry
from benchmarks.depletion.source_terms import source_terms
from benchmarks.depletion.speed import (
    command_line,
    one_history,
    perturbed_histories,
    tabulated_cross_sections,
)
from benchmarks.depletion.takahama import takahama

VALIDATE = [
    calorimetry,
    coverage,
    openmc_pin,
    takahama,
    other_reactors,
    graphite,
    mox,
    decay_heat_standard,
    fission_calorimetry,
    source_terms,
]
BENCH = [
    solver,
    step_size,
    one_history,
    perturbed_histories,
    tabulated_cross_sections,
    fleet_accuracy,
    nuclear_uncertainty,
    calorimetry_variants,
    command_line,
]
