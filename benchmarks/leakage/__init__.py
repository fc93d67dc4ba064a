"""The leakage study's targets, all on simulated logs."""

from benchmarks.leakage.all_clear import (
    status_after_earlier_cycles,
    status_on_first_startups,
    status_on_the_second_simulator,
)
from benchmarks.leakage.cases import (
    alarms,
    domain,
    fleet_accuracy,
    noise_free,
    studies,
    year_of_log,
)
from benchmarks.leakage.pressure_tests import pressure_test_coverage, pressure_test_exactness

VALIDATE = [noise_free, pressure_test_exactness]
BENCH = [
    studies,
    fleet_accuracy,
    status_on_first_startups,
    status_after_earlier_cycles,
    status_on_the_second_simulator,
    alarms,
    domain,
    year_of_log,
    pressure_test_coverage,
    *VALIDATE,
]
