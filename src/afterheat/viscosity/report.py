"""The study's report."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from afterheat.core.statistics.held_out import rmse_ratio
from afterheat.core.study.result import Topic
from afterheat.viscosity import evaluation, plots, tools
from afterheat.viscosity.calibration import OUTLYING_LOG10
from afterheat.viscosity.comparison import BASE_ONLY, DEFAULT, NETWORK, paper_scope
from afterheat.viscosity.data import OWN_GLASS, Measurements
from afterheat.viscosity.ensemble import Ensemble
from afterheat.viscosity.model import PaperModel, ViscosityModel
from afterheat.viscosity.oxides import ELEMENTS
from afterheat.viscosity.paper import PaperFit, sensitivity

# Poise read as Pa·s is one decade; laboratories seldom differ by this much.
_SUSPECT_OFFSET = 0.75
_UNIT = "log₁₀ Pa·s"
_LISTED_SOURCES = 10


@dataclass(frozen=True)
class Findings:
    """Held-out predictions are described tables: see `evaluation.described`.

    `points` and `anchored` are the default's on every held-out point, and `constant_width` the same
    predictions with one width. `compared` holds each method's within the paper's scope. `example`
    is one fold's fit, with glasses that it has not seen.
    """

    seed: int
    data: Measurements
    cleaning: pd.DataFrame | None
    outlying: pd.Series | None
    points: pd.DataFrame
    anchored: pd.DataFrame
    constant_width: pd.DataFrame
    compared: dict[str, pd.DataFrame]
    accepted: pd.Series
    splits: pd.DataFrame
    example: tuple[Ensemble, Measurements]
    model: ViscosityModel
    paper_model: PaperModel


def answer(findings: Findings) -> str:
    tables = findings.compared
    default, paper = (evaluation.scores(tables[name]) for name in (DEFAULT, NETWORK))
    text = (
        f"On {_scope(findings)}, from {_unit(findings.points)} held out of training, the model "
        f"predicts log10 Pa·s with a median error of {default['median_absolute_error']:.2f} and an "
        f"RMSE of {default['rmse']:.2f} (the paper's network: {paper['rmse']:.2f}). Its 95% "
        f"intervals are {default['interval_width']:.2f} wide there, and cover "
        f"{evaluation.scores(findings.points)['coverage']:.1%} of all {len(findings.points):,} "
        "held-out points."
    )
    if BASE_ONLY in tables:
        offset = -evaluation.errors(tables[BASE_ONLY]).median()
        if abs(offset) > _SUSPECT_OFFSET:
            text += f" Check your units: your values lie {offset:+.1f} decades from SciGlass's."
    return text


def topics(findings: Findings) -> list[Topic]:
    points, outlying = findings.points, findings.outlying
    examples = plots.example_curves(*findings.example, findings.model.options["anchor_sd_log10"])
    return [
        _comparison(findings),
        _coverage(points, findings.constant_width),
        _anchors(points, findings.anchored, examples),
        *([] if outlying is None else [_outlying(outlying, findings.data)]),
        _domain(findings.accepted.to_dict()),
        _paper_splits(findings.splits),
        _sensitivities(findings.paper_model.fit, paper_scope(findings.data)),
        _effects(findings.model),
        _data_used(findings),
    ]


def _scope(findings: Findings) -> str:
    is_own = findings.model.trained_on == "user"
    return "your glasses" if is_own else "waste-like glasses at 900 to 1300 °C"


def _unit(points: pd.DataFrame) -> str:
    return "compositions" if points["group"].iloc[0].startswith(OWN_GLASS) else "publications"


def _scored(tables: Mapping[str, pd.DataFrame], heading: str) -> pd.DataFrame:
    """A row for each described table that has points."""
    rows = [
        {
            heading: name,
            "Points": len(table),
            f"RMSE, {_UNIT}": scores["rmse"],
            "Coverage, %": 100 * scores["coverage"],
            f"Width, {_UNIT}": scores["interval_width"],
            "Interval score": scores["interval_score"],
        }
        for name, table in tables.items()
        if len(table) and (scores := evaluation.scores(table))
    ]
    return pd.DataFrame(rows)


def _default_method(ensemble: Ensemble) -> str:
    """What the default is, in this run."""
    if ensemble.adaptation and ensemble.own_domain:
        return "a model of SciGlass's glasses, corrected by a Gaussian process on yours"
    if ensemble.adaptation:
        return "a Gaussian process on your glasses alone"
    networks = "an ensemble of networks that give each glass a viscosity curve"
    if not ensemble.pnnl_blend:
        return networks
    return (
        f"{networks}. They also train on glasses simulated with the published waste-glass model of "
        "Pacific Northwest National Laboratory (PNNL), which within its ranges then has a weight "
        f"of {ensemble.pnnl_blend.weight:.2f} in the answer"
    )


def _comparison(findings: Findings) -> Topic:
    tables = findings.compared
    default, *others = (evaluation.errors(table) for table in tables.values())
    ratios = [rmse_ratio(e, default, tables[DEFAULT]["group"], findings.seed) for e in others]
    spans = ["", *(f"{ratio.lower:.2f} to {ratio.upper:.2f}" for ratio in ratios)]
    scored = _scored(tables, "Method")
    scored.insert(3, "RMSE over the default's (95% interval)", spans)
    waste_like = (
        " Waste-like glasses are alkali borosilicates of eight components or more."
        if findings.model.trained_on != "user"
        else ""
    )
    text = (
        f"The default is {_default_method(findings.model.ensemble)}. The paper is Ferguson et al. "
        "(2011), who fitted a linear regression and a network of seven units. The linear mixture "
        "has Arrhenius coefficients that are linear in composition.\n\n"
        f"Every method predicts the same held-out points: {_scope(findings)}.{waste_like} All but "
        "the default train on points of that kind alone, and have intervals of one width. Coverage "
        "is the share of measurements inside the 95% intervals. The interval score is the width "
        "plus 40 times any miss, so lower is better. The figure draws a prediction beyond its axes "
        "at their edge."
    )
    return Topic("Methods compared", text, scored, plots.parity(tables))


def _coverage(points: pd.DataFrame, constant_width: pd.DataFrame) -> Topic:
    tables = {name: table for name, table in evaluation.subgroups(points).items() if len(table)}
    scored = _scored(tables, "Held-out points")
    scored["Score with one width"] = [
        evaluation.scores(constant_width.loc[table.index])["interval_score"]
        for table in tables.values()
    ]
    text = (
        "The default by subgroup. Coverage should be near 95%. The last column scores the same "
        "predictions with the one width that covers 95% of the other folds' points."
    )
    return Topic("Errors and 95% intervals", text, scored)


def _anchors(points: pd.DataFrame, anchored: pd.DataFrame, figure: plots.Figure) -> Topic:
    tables = {"composition alone": points.loc[anchored.index], "the anchor too": anchored}
    text = (
        "Each unseen glass is given its measured point nearest 1150 °C, its anchor, and scored on "
        "its other points. Nothing is retrained. The figure shows unseen glasses with many points."
    )
    table = _scored(tables, "Given") if len(anchored) else None
    return Topic("One measured point sharpens a curve", text, table, figure, key=True)


def _outlying(offsets: pd.Series, data: Measurements) -> Topic:
    sizes = data.glasses["group"].value_counts()
    largest = sizes[offsets.index].nlargest(_LISTED_SOURCES)
    table = {
        "Publication": largest.index,
        "Glasses": largest.to_numpy(),
        f"Measured less predicted, {_UNIT}": offsets[largest.index].to_numpy(),
    }
    text = (
        f"{len(offsets):,} of the {len(sizes):,} publications, with {sizes[offsets.index].sum():,} "
        f"glasses, lie a median of over {OUTLYING_LOG10:g} decades from what the others predict "
        "for them. Poise recorded as Pa·s gives +1. They widen the intervals of glasses like "
        "theirs, but are left out of the calibration that sets every glass's width. The scores "
        "above include them. The table lists the largest."
    )
    return Topic("Sources that are far off", text, pd.DataFrame(table) if len(offsets) else None)


def _data_used(findings: Findings) -> Topic:
    data, points, cleaning = findings.data, findings.points, findings.cleaning
    own = data.glasses["own"].sum()
    verb = "adapted to" if findings.model.ensemble.adaptation else "trained on"
    text = (
        f"The registered model is {verb} {len(data.points):,} measured points of "
        f"{len(data.glasses):,} glasses{f', {own:,} of them yours' if own else ''}. The scores "
        f"come from {points['group'].nunique():,} {_unit(points)}, each held out whole, along "
        "with any other glass of the same composition."
    )
    if cleaning is None:
        return Topic("Data", text)
    text += "\n\nSciGlass is © EPAM Systems, under the Open Database License. Its cleaning:"
    return Topic("Data", text, cleaning.rename(columns=str.capitalize))


def _domain(accepted: Mapping[str, float]) -> Topic:
    shares = [100 * share for share in accepted.values()]
    table = pd.DataFrame({"Held-out points": list(accepted), "In the domain, %": shares})
    text = (
        "The domain is where the model has data, and a prediction's in_domain says whether it lies "
        "there. The share should be high in the first row alone."
    )
    return Topic("Domain", text, table)


def _paper_splits(table: pd.DataFrame) -> Topic:
    text = (
        "Ferguson et al. (2011) trained on 20% of their points, stopped on 40% and reported a "
        "scaled MSE (the squared error over the variance) of 0.00018 on the rest. A split of "
        "points puts every glass on both sides, so it measures interpolation along known curves, "
        "and improves as the curves get denser. A new glass, or a new laboratory's, is the harder "
        "question. The table gives medians."
    )
    medians = table.groupby(["split by", "method"], sort=False).median().reset_index()
    medians.columns = pd.Index(["Split by", "Method", f"RMSE, {_UNIT}", "Scaled MSE"])
    return Topic("The paper's split, and two harder ones", text, medians, plots.splits(table))


def _sensitivities(fit: PaperFit, data: Measurements) -> Topic:
    inputs, steps = fit.inputs(data.fractions[data.glass], data.kelvin), 25
    names = ["temperature", *(ELEMENTS[i] for i in fit.elements)]
    per_step = np.array([1.0] + [0.01] * len(fit.elements))
    local = np.array([sensitivity(fit, inputs, i) for i in range(len(names))]) * per_step[:, None]
    table = pd.DataFrame(
        {"Input": names, "Mean": local.mean(axis=1), "Standard deviation": local.std(axis=1)}
    )
    sweeps = []
    for i in 1 + np.argsort(-inputs[:, 1:].std(axis=0))[:7]:
        swept = np.tile(inputs.mean(axis=0), (steps, 1))
        low, high = np.quantile(inputs[:, i], [0.02, 0.98])
        swept[:, i] = np.linspace(low, high, steps)
        line = {"atom_pct": 100 * swept[:, i], "sensitivity": sensitivity(fit, swept, i) / 100}
        sweeps.append(pd.DataFrame(line).assign(element=names[i]))
    text = (
        "One input of the paper's network is perturbed while the others stay fixed. The table "
        "gives log10 Pa·s per kelvin or per atom%, over the training points; the figure sweeps "
        "one element through the mean glass. Such a glass no longer sums to 100%, so prefer the "
        "next section's effects."
    )
    return Topic("The paper's sensitivities", text, table, plots.sensitivities(pd.concat(sweeps)))


def _effects(model: ViscosityModel) -> Topic:
    glass = model.example.iloc[:1]
    table = tools.oxide_effects(model, glass).reset_index()
    headers = {
        "oxide": "Oxide",
        "effect_log10": f"Effect of 1 wt% more, {_UNIT}",
        "effect_sd_log10": "Its standard deviation",
        "in_domain": "In the domain",
    }
    recipe = ", ".join(f"{glass[oxide].item():g} {oxide}" for oxide in table["oxide"])
    text = (
        f"An example borosilicate ({recipe}, in wt%) at {glass['temperature_C'].item():g} °C, "
        "with one oxide raised and the rest renormalised. `afterheat glass effects` does this "
        "for your own glasses."
    )
    shown = table[list(headers)].rename(columns=headers)
    return Topic("Each oxide's effect", text, shown, plots.effects(table))
