"""The words and sections of the study's report."""

import numpy as np
import pandas as pd

from afterheat.core.study.result import Topic
from afterheat.surrogate import evaluation, plots
from afterheat.surrogate.evaluation import BASELINE, EMULATOR, NET
from afterheat.surrogate.findings import Analyses, Findings
from afterheat.surrogate.settings import DataSettings


def answer(findings: Findings) -> str:
    comparison, ours, papers = findings.comparison, findings.scores[EMULATOR], findings.scores[NET]
    source = "simulated depletion runs" if findings.origin == "simulated" else "rows of your table"
    return (
        f"From {comparison.rows:,} {source}, the emulator predicts "
        f"{len(comparison.split.test):,} unseen ones to {100 * ours['mse'] ** 0.5:.2g}% of the "
        f"outputs' standard deviation (the paper's net: {100 * papers['mse'] ** 0.5:.2g}%), "
        f"and its 95% intervals, for emulation error only, cover {ours['coverage']:.1%} of them."
    )


def topics(findings: Findings) -> list[Topic]:
    analyses = findings.analyses
    return _accuracy(findings) + (_analyses(analyses, findings.settings.data) if analyses else [])


def _accuracy(findings: Findings) -> list[Topic]:
    """The sections that every table gets."""
    split, predictors = findings.comparison.split, findings.comparison.chosen
    settings, curve, by_output = findings.settings, findings.learning_curve, findings.by_output
    emulator, net = predictors[EMULATOR], settings.net
    choices = emulator.choices().set_axis(split.outputs)
    worst = np.argsort(-choices["cross_validated_error"].to_numpy(), kind="stable")
    truth = split.test[split.outputs].to_numpy()[:, worst]
    names = [split.outputs[j] for j in worst]
    beside_baseline = {method: predictors[method] for method in (EMULATOR, BASELINE)}
    return [
        Topic(
            "Methods compared",
            "All methods had the same training rows and the same test rows. Errors, widths and "
            "scores are in each output's standard deviations, averaged over the outputs that "
            "vary; lower is better. The intervals say how far the emulator may be from the "
            "simulator, not how far the simulator is from reality.\n\n"
            f"The paper's net had {net.trials} trial(s) of at most {net.most_steps:,} steps each. "
            "A longer search makes it more accurate: see experiments/surrogate/paper.yaml. "
            "The registered models were then refitted on every row.",
            pd.DataFrame(findings.scores).T.rename_axis("method").reset_index(),
        ),
        Topic(
            "Learning curves",
            "The error on the same test rows as training rows are added. While a curve still "
            "falls, more simulations will help; `afterheat suggest` says which. A model of many "
            f"outputs is thinned for speed past {2 * settings.emulator.centres:,} rows if it is "
            "already accurate, and its curve then levels off.",
            curve,
            plots.learning_curves(curve),
        ),
        Topic(
            "Error by output",
            "Each output's error, and the transform and models that cross-validation on the "
            "training rows chose for it. The cross-validated error is an RMSE over the standard "
            "deviation.",
            by_output.join(choices, on="output"),
            plots.errors_by_output(by_output),
        ),
        Topic(
            "Intervals",
            "The figure shows the outputs that are hardest to emulate. The table gives coverage, "
            "width and score in the lower and upper half of each input, beside the baseline's.",
            evaluation.by_subgroup(split, beside_baseline),
            plots.residuals(names, truth, split.bands(emulator)[..., worst]),
        ),
    ]


def _analyses(analyses: Analyses, data: DataSettings) -> list[Topic]:
    """The sections on the two analysed assemblies."""
    spreads, indices, gaps = analyses.spreads, analyses.indices, analyses.metrics()
    shown = spreads["output"].isin(["decay_heat_20y_W_tU", "Sr90_g_tU", "Am241_g_tU"])
    return [
        Topic(
            "Uncertainty",
            f"All five inputs were drawn {data.draws:,} times, normally, with a standard deviation "
            f"of {data.relative_sd:.0%}: the paper's arbitrary choice, not a physical one. Over "
            "all outputs, the emulator's relative standard deviation is within "
            f"{gaps['relative_sd_gap_pct']:.2g} percentage points of the depletion model's, and "
            f"the net's within {gaps['paper_relative_sd_gap_pct']:.2g}. Errors are bootstrap "
            "standard errors; uncertainty.csv has every output.",
            spreads[shown],
            plots.spreads(spreads),
        ),
        Topic(
            "Sensitivity",
            f"On the same {data.sobol_samples:,} Saltelli samples, every first and total-order "
            f"index from the emulator is within {gaps['sobol_gap']:.2g} of the depletion model's, "
            f"and from the net within {gaps['paper_sobol_gap']:.2g}. All three share the sampling "
            "error that sobol.csv lists, which is why bars can pass one; `afterheat uq --sobol` "
            "takes far more samples.",
            figure=plots.total_indices(indices),
        ),
    ]
