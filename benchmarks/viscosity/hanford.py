"""PNNL's own worked examples: PNNL-38953 Rev. 0 (2026). See docs/provenance.md."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.models import load_model
from afterheat.core.settings import load_settings
from afterheat.viscosity import Settings, pnnl, waste_loading
from afterheat.viscosity.myega import KELVIN
from afterheat.viscosity.oxides import atoms_per_gram
from afterheat.viscosity.settings import Limit
from benchmarks.harness import ROOT, check, timed

HANFORD = ROOT / "experiments/viscosity/hanford.yaml"
# Hanford's limits are all on PNNL's models, so the viscosity model does not move a loading.
ANY_MODEL = ROOT / "tests/stored/format_2/viscosity"
# What the rounding of the published glasses and coefficients allows.
TOLERANCES = {"liquidus_phosphate": 0.2, "liquidus_zirconia": 0.2, "sulfate": 0.005}
# The rows of margins that a property takes, where they are not under its own name.
_KIN = {"pnnl_viscosity": "viscosity_1150", "conductivity": "conductivity_1200"}


def pnnl_predictions(folder: Path) -> pd.DataFrame:
    """The largest difference from the report's table, over its four glasses."""
    glasses, published = _table("pnnl_glasses").drop(columns="basis"), _table("pnnl_predictions")
    per_gram = atoms_per_gram(list(glasses))
    atoms = glasses.to_numpy() @ per_gram
    ours = {name: model(atoms) for name, model in pnnl.MODELS.items() if model.vft_A is None}
    ours["nepheline"] = pnnl.nepheline(atoms)
    ours["sulfate"] = pnnl.MODELS["sulfate"](
        glasses.to_numpy() / pnnl.retention(per_gram) @ per_gram
    )
    for name in ("viscosity_1150", "viscosity_1100", "conductivity_1100", "conductivity_1200"):
        kind, celsius = name.split("_")
        ours[name] = pnnl.MODELS[kind](atoms, float(celsius) + KELVIN)
    return pd.DataFrame(
        check(name, np.abs(values - published.loc[name]).max(), high=TOLERANCES.get(name, 0.002))
        for name, values in ours.items()
    )


def hanford_loadings(folder: Path) -> pd.DataFrame:
    """Each waste's loading in wt%: with the report's margins for it, and with the medians."""
    model, published = load_model(ANY_MODEL), _table("pnnl_predictions")
    wastes = pd.read_csv(ROOT / "experiments/viscosity/hanford_wastes.csv", index_col="glass_id")
    limits = load_settings("viscosity", Settings, HANFORD).loading.limits
    rows = []
    for name, theirs in published.items():
        margins = [
            f"viscosity.loading.limits.{key}.{field}={margin}"
            for key, limit in limits.items()
            for field, margin in _margins(limit, theirs).items()
        ]
        target = theirs["waste_loading_wt_pct"]
        rows.append(check(f"{name}: PNNL's loading", target))
        for kind, overrides in {"its own margins": margins, "median margins": []}.items():
            ask = partial(waste_loading, model, wastes.loc[[name]], None, HANFORD, overrides)
            answer, seconds = timed(ask)
            rows += [
                check(f"{name}, {kind}", answer["waste_loading_wt_pct"].item(), low=target - 0.5),
                check(f"{name}, {kind}: CPU seconds", seconds, high=5),
            ]
    return pd.DataFrame(rows)


def _margins(limit: Limit, theirs: pd.Series) -> dict[str, float]:
    row = _KIN.get(limit.property, limit.property)
    rows = {"model_margin": f"Upred_{row}", "composition_margin": f"Ucomp_{row}"}
    theirs = theirs.rename(lambda name: name.removesuffix("_up"))
    return {field: theirs[name] for field, name in rows.items() if name in theirs}


def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name(f"{name}.csv"), index_col=0)
