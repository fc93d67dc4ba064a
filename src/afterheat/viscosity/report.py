"""What the study finds: its metrics, and its report's sections."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.statistics.held_out import rmse_ratio
from afterheat.core.study.result import Method, Origin, Topic
from afterheat.viscosity import evaluation, plots, tools
from afterheat.viscosity.comparison import BASE_ONLY, DEFAULT, NETWORK, paper_scope
from afterheat.viscosity.data import OWN_GLASS, Measurements
from afterheat.viscosity.ensemble import Ensemble
from afterheat.viscosity.model import DefaultModel, PaperModel
from afterheat.viscosity.oxides import ELEMENTS
from afterheat.viscosity.paper import PaperFit, sensitivity


@dataclass(frozen=True)
class Findings:
    """Held-out predictions are described tables: see `evaluation.described`.

    `points` and `anchored` are the default's and `mixture` the baseline's, on every held-out
    point. `compared` holds each method's within the paper's scope. `example` is one fold's fit,
    with glasses that it has not seen.
    """

    origin: Origin
    seed: int
    data: Measurements
    cleaning: pd.DataFrame | None
    points: pd.DataFrame
    anchored: pd.DataFrame
    mixture: pd.DataFrame
    compared: dict[str, pd.DataFrame]
    accepted: pd.Series
    splits: pd.DataFrame
    params: dict[str, dict[str, Any]]
    curves: dict[str, dict[str, list[float]]]
    example: tuple[Ensemble, Measurements]
    model: DefaultModel
    paper_model: PaperModel

    def metrics(self) -> dict[str, float]:
        """Flat, and all the default's."""
        metrics = evaluation.scores(self.points)
        for name, table in {"compared": self.compared[DEFAULT], "anchored": self.anchored}.items():
            if len(table):
                metrics |= {f"{name}_{k}": value for k, value in evaluation.scores(table).items()}
        return metrics | {
            "domain_acceptance": float(self.points["in_domain"].mean()),
            "domain_rejection": float(1 - self.accepted.iloc[1:].max()),
        }

    def methods(self) -> list[Method]:
        return [
            Method(n, evaluation.scores(table), self.params.get(n, {}), self.curves.get(n, {}))
            for n, table in self.compared.items()
        ]

    def predictions(self) -> pd.DataFrame:
        """The held-out points, with the rows of the user's file where they came from one."""
        table = self.points.drop(columns=["group", "waste_like", "molten"]).round(4)
        table = table.assign(trained_on=self.origin).rename_axis("row")
        return table.reset_index(drop=self.origin != "user")


# Poise read as Pa·s is one decade; laboratories seldom differ by this much.
_SUSPECT_OFFSET = 0.75


def answer(findings: Findings) -> str:
    tables, points, scope = findings.compared, findings.points, _scope(findings)
    default, paper = (evaluation.scores(tables[name]) for name in (DEFAULT, NETWORK))
    text = (
        f"On {scope}, from {_unit(points)} held out of training, the model predicts log10 Pa·s "
        f"with a median error of {default['median_error']:.2f} and an RMSE of "
        f"{default['rmse']:.2f} (the paper's network: {paper['rmse']:.2f}); its 95% intervals "
        f"cover {evaluation.scores(points)['coverage']:.1%} of all {len(points):,} held-out points."
    )
    if BASE_ONLY in tables:
        offset = -evaluation.errors(tables[BASE_ONLY]).median()
        if abs(offset) > _SUSPECT_OFFSET:
            text += f" Check your units: your values lie {offset:+.1f} decades from SciGlass's."
    return text


def topics(findings: Findings) -> list[Topic]:
    points, seed = findings.points, findings.seed
    examples = plots.example_curves(*findings.example, findings.model.options["anchor_sd_log10"])
    return [
        _comparison(findings.compared, _scope(findings), seed),
        _coverage(points, findings.mixture, seed),
        _anchors(points, findings.anchored, examples, seed),
        _domain(findings.accepted.to_dict()),
        _paper_splits(findings.splits),
        _sensitivities(findings.paper_model.fit, paper_scope(findings.data)),
        _effects(findings.model),
        _data_used(findings.data, points, findings.cleaning),
    ]


def _scope(findings: Findings) -> str:
    return "your glasses" if findings.origin == "user" else "waste-like glasses at 900 to 1300 °C"


def _unit(points: pd.DataFrame) -> str:
    return "compositions" if points["group"].iloc[0].startswith(OWN_GLASS) else "publications"


def _data_used(data: Measurements, points: pd.DataFrame, cleaning: pd.DataFrame | None) -> Topic:
    own = data.glasses["own"].sum()
    text = (
        f"The registered model is trained on {len(data.points):,} measured points of "
        f"{len(data.glasses):,} glasses{f', {own:,} of them yours' if own else ''}. The scores "
        f"come from {points['group'].nunique():,} {_unit(points)}, each held out whole, along "
        "with any other glass of the same composition."
    )
    if cleaning is not None:
        text += "\n\nSciGlass is © EPAM Systems, under the Open Database License. Its cleaning:"
    return Topic("Data", text, cleaning)


def _comparison(tables: Mapping[str, pd.DataFrame], scope: str, seed: int) -> Topic:
    scored = evaluation.score_table(tables, "method", seed)
    default, *others = (evaluation.errors(table) for table in tables.values())
    ratios = [rmse_ratio(other, default, tables[DEFAULT]["group"], seed) for other in others]
    scored["rmse over default's"] = ["", *(f"{r.lower:.2f} to {r.upper:.2f}" for r in ratios)]
    text = (
        f"Every method predicts the same held-out points: {scope}. Errors and widths are in "
        "log10 Pa·s. Ranges are 95% bootstrap intervals over the held-out groups. The paper's "
        "methods and the linear mixture are trained on points of that kind alone, and their "
        "intervals have the one width that the other folds' errors give. The figure draws a "
        "prediction beyond its axes at their edge."
    )
    return Topic("Methods compared", text, scored, plots.parity(tables))


def _coverage(points: pd.DataFrame, baseline: pd.DataFrame, seed: int) -> Topic:
    tables = evaluation.subgroups(points)
    scored = evaluation.score_table(tables, "held-out points", seed)
    others = pd.DataFrame(
        evaluation.scores(baseline.loc[tables[name].index]) for name in scored["held-out points"]
    )
    beside = others[["rmse", "coverage", "interval_width", "interval_score"]].add_prefix("mixture_")
    text = (
        "The default model by subgroup, beside a linear mixture in 1/T that saw the same "
        "training folds. Coverage should be near 0.95. The interval score is the width plus 40 "
        "times any miss, so lower is better."
    )
    return Topic("Errors and 95% intervals", text, pd.concat([scored, beside], axis=1))


def _anchors(
    points: pd.DataFrame, anchored: pd.DataFrame, figure: plots.Figure, seed: int
) -> Topic:
    tables = {"composition alone": points.loc[anchored.index], "with the anchor": anchored}
    text = (
        "Each unseen glass is given its measured point nearest 1150 °C, and scored on its other "
        "points. Nothing is retrained. The figure shows unseen glasses with many points."
    )
    table = evaluation.score_table(tables, "given", seed) if len(anchored) else None
    return Topic("One measured point sharpens a curve", text, table, figure)


def _domain(accepted: Mapping[str, float]) -> Topic:
    table = pd.DataFrame({"held-out points": list(accepted), "accepted": list(accepted.values())})
    text = "The share for which in_domain is true: it should be high in the first row alone."
    return Topic("Domain", text, table)


def _paper_splits(table: pd.DataFrame) -> Topic:
    text = (
        "Ferguson et al. (2011) trained on 20% of their points, stopped on 40% and reported a "
        "scaled MSE of 0.00018 on the rest. A split of points puts every glass on both sides, so "
        "it measures interpolation along known curves, and improves as the curves get denser. A "
        "new glass, or a new laboratory's, is the harder question. The table gives medians."
    )
    medians = table.groupby(["split by", "method"], sort=False).median().reset_index()
    return Topic("The paper's split, and two harder ones", text, medians, plots.splits(table))


def _sensitivities(fit: PaperFit, data: Measurements) -> Topic:
    inputs, steps = fit.inputs(data.fractions[data.glass], data.kelvin), 25
    names = ["temperature", *(ELEMENTS[i] for i in fit.elements)]
    per_step = np.array([1.0] + [0.01] * len(fit.elements))
    local = np.array([sensitivity(fit, inputs, i) for i in range(len(names))]) * per_step[:, None]
    table = pd.DataFrame({"input": names, "mean": local.mean(axis=1), "sd": local.std(axis=1)})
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


def _effects(model: DefaultModel) -> Topic:
    glass = model.example.iloc[:1]
    table = tools.oxide_effects(model, glass)[
        ["oxide", "effect_log10", "effect_sd_log10", "in_domain"]
    ]
    recipe = ", ".join(f"{glass[oxide].item():g} {oxide}" for oxide in table["oxide"])
    text = (
        f"An example borosilicate ({recipe}, in wt%) at {glass['temperature_C'].item():g} °C, "
        "with one oxide raised and the rest renormalised. `afterheat glass effects` does this "
        "for your own glasses."
    )
    return Topic("Each oxide's effect", text, table, plots.effects(table))
