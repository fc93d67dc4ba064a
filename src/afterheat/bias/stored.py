"""Opening a stored model, of this format or an earlier one."""

from typing import Any

import numpy as np

from afterheat.bias.model import DefaultModel, PaperModel
from afterheat.core.models import from_state

# What the depletion model assumed up to format 2: a bare rod of even burnup, at one power.
_FORMER_DEFAULTS = {
    "cobalt_g_tU": {"PWR": 0.0, "BWR": 0.0},
    "burnup_spread": {"PWR": 0.0, "BWR": 0.0},
    "specific_power_W_gU": {"PWR": 30.0, "BWR": 22.0},
}


def load(state: dict[str, Any], version: int) -> DefaultModel | PaperModel:
    """The model whose fields these are."""
    if version < 3:
        _to_format_3(state)
    model: DefaultModel | PaperModel = from_state(
        DefaultModel if "posterior" in state else PaperModel, state
    )
    return model


def _to_format_3(state: dict[str, Any]) -> None:
    """A model of the built-in code keeps its estimate, and has no controls, and so no bound.

    Its bound cannot be converted: it took the benchmarks' unknown histories for the code's bias.
    """
    scope = state["scope"]
    regions = {kind: region | {"peers": None} for kind, region in scope["domain"].items()}
    scope |= {"domain": {"regions": regions}, "controls": None}
    if scope["quantity"]["own_code"]:
        scope["former_defaults"] = _FORMER_DEFAULTS
    scope["similarity"]["span"] = np.array([[-np.inf], [np.inf]])
    if "posterior" in state:
        state["convergence"] = None
        state["effects"]["levels"]["batch"] = []
        state["posterior"]["own_scale"] = state["posterior"]["own_scale"][..., None]
