"""The surrogate study beside the paper's net, its peers, closed forms and measurements."""

from benchmarks.surrogate.accuracy import against_autoemulate, against_paper, against_smt
from benchmarks.surrogate.calibration import coverage
from benchmarks.surrogate.indices import depletion_indices, ishigami_indices
from benchmarks.surrogate.measurements import against_deplete, clab
from benchmarks.surrogate.speed import default_study, large_table, throughput

BENCH = [
    against_paper,
    against_smt,
    against_autoemulate,
    coverage,
    ishigami_indices,
    depletion_indices,
    against_deplete,
    throughput,
    large_table,
    default_study,
]
VALIDATE = [clab, ishigami_indices]
