"""The look that every figure shares."""

from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")

_STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
}


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] | None = None, **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as `subplots` gives them, with no window behind them."""
    with mpl.rc_context(_STYLE):
        width = 6.4 if columns == 1 else min(4.4 * columns, 13)
        figure = Figure(size or (width, 4.0 if rows == 1 else 3.1 * rows), layout="constrained")
        return figure, figure.subplots(rows, columns, **options)


def plain(text: object) -> str:
    """A user's text as a label: Matplotlib would typeset what stands between dollar signs."""
    return str(text).replace("$", r"\$")
