"""The viscosity study beside GlassNet and PNNL's models, and against standard glasses."""

from benchmarks.viscosity.default_run import default_run
from benchmarks.viscosity.hanford import hanford_loadings, pnnl_predictions
from benchmarks.viscosity.own_glasses import own_glasses, training_times
from benchmarks.viscosity.peer_points import peer_points, peer_points_strict
from benchmarks.viscosity.standards import standard_glasses

BENCH = [peer_points, peer_points_strict, default_run, own_glasses, training_times]
VALIDATE = [standard_glasses, pnnl_predictions, hanford_loadings]
