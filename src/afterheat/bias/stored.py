"""Opening a stored model, of this format or an earlier one."""

from typing import Any

import numpy as np

from afterheat.bias.model import DefaultModel, PaperModel
from afterheat.core.models import from_state


def load(state: dict[str, Any], version: int) -> DefaultModel | PaperModel:
    """The model whose fields these are."""
    if version < 3:
        _to_format_3(state)
    model: DefaultModel | PaperModel = from_state(
        DefaultModel if "posterior" in state else PaperModel, state
    )
    return model


def _to_format_3(state: dict[str, Any]) -> None:
    """Formats 1 and 2 kept no controls, so a model of the built-in code then gives no bound."""
    scope = state["scope"]
    regions = {kind: region | {"peers": None} for kind, region in scope["domain"].items()}
    scope |= {"domain": {"regions": regions}, "controls": None}
    scope["similarity"]["span"] = np.array([[-np.inf], [np.inf]])
    if "posterior" in state:
        state["convergence"] = None
        state["effects"]["levels"]["batch"] = []
        state["posterior"]["own_scale"] = state["posterior"]["own_scale"][..., None]
