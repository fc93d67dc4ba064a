"""Opening a stored model, of this format or an earlier one."""

from typing import Any

from afterheat.bias.model import DefaultModel, PaperModel
from afterheat.core.models import from_state


def load(state: dict[str, Any], version: int) -> DefaultModel | PaperModel:
    """The model whose fields these are."""
    if version < 3:
        state["scope"]["domain"] = {"regions": state["scope"]["domain"]}
    model: DefaultModel | PaperModel = from_state(
        DefaultModel if "posterior" in state else PaperModel, state
    )
    return model
