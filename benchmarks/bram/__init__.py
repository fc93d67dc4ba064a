"""The BRAM study's accuracy, calibration and speed."""

from benchmarks.bram.accuracy import surrogate_accuracy
from benchmarks.bram.assays import measured_fuel, measured_fuel_variants
from benchmarks.bram.calibration import detection, fairness, plutonium_intervals
from benchmarks.bram.other_code import other_code
from benchmarks.bram.paper_findings import history_ranking, prior_findings
from benchmarks.bram.speed import sampling_speed, study_seconds

BENCH = [
    surrogate_accuracy,
    prior_findings,
    history_ranking,
    fairness,
    detection,
    plutonium_intervals,
    measured_fuel_variants,
    sampling_speed,
    study_seconds,
]
VALIDATE = [other_code, measured_fuel]
