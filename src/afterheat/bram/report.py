"""The report's words: the answer, the findings, and everything that they assume."""

from collections.abc import Mapping
from math import isfinite

import numpy as np
import pandas as pd

from afterheat.bram import plots
from afterheat.bram.findings import SPREAD_TOLERANCE, Findings, sampler_table
from afterheat.bram.inference.kernels import BURNUP
from afterheat.bram.ratios import PLUTONIUM
from afterheat.bram.settings import DECLARED
from afterheat.bram.simulator import specific_power_W_gU
from afterheat.bram.verification import Finding, Verdict
from afterheat.core.statistics.intervals import interval_names
from afterheat.core.study.result import Topic


def answer(findings: Findings) -> str:
    declared, figures = findings.declared, findings.by_history[DECLARED]
    sample = "simulated sample" if findings.measured is None else "sample"
    if declared.verdict is Verdict.NOT_CONVERGED:
        found = declared.basis.diagnostics
        return (
            f"There is no verdict on the {sample}: the chains did not converge (R-hat "
            f"{found['r_hat']:.3f}, effective sample size {found['ess_bulk']:.0f}, "
            f"{found['divergences']:.0f} divergences). Raise bram.sampler.draws and tune."
        )
    p_value = f"p = {declared.p_value:.2g}"
    verdict = {
        Verdict.CONSISTENT: (
            f"The {sample} is consistent with the declaration ({p_value}), and would have exposed "
            f"burnups understated by {figures['detectable_understatement_pct']:.0f}% or "
            f"overstated by {figures['detectable_overstatement_pct']:.0f}%."
        ),
        Verdict.INCONSISTENT: (f"The {sample} is inconsistent with the declaration ({p_value})."),
        Verdict.UNINFORMATIVE: (
            f"The data say nothing about the declaration: the {sample} does not contradict it "
            f"({p_value}), but could as well have missed burnups misstated by a factor of two."
        ),
    }[declared.verdict]
    return f"{verdict} {_total(declared, findings.total)}"


def topics(findings: Findings, surrogate_scores: pd.DataFrame) -> list[Topic]:
    return [
        _verdicts(findings),
        _methods(findings),
        _power(findings),
        *_details(findings),
        _assumptions(findings),
        _surrogates(surrogate_scores),
    ]


def interval_text(estimate: float, lower: float, upper: float) -> str:
    return f"{_kg(estimate)} ({_kg(lower)} to {_kg(upper)})" if isfinite(estimate) else "none"


def _kg(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"


def _plutonium(figures: Mapping[str, float], name: str = "plutonium_kg") -> list[float]:
    return [figures[key] for key in interval_names(name)]


def _total(declared: Finding, total: Mapping[str, float]) -> str:
    estimate, lower, upper = _plutonium(total)
    if not isfinite(estimate):
        return (
            "No burnups of these batches explain it, so there is no plutonium total: check the "
            "ratios, the dates and the reactor type."
        )
    wide = declared.verdict is not Verdict.CONSISTENT
    text = (
        f"{'With wide priors in its place, the' if wide else 'The'} plutonium total is "
        f"{_kg(estimate)} kg (95%: {_kg(lower)} to {_kg(upper)}), for the declared mass of fuel."
    )
    highest = declared.test.domain[BURNUP, 1]
    if wide and np.quantile(declared.wide.batches[..., BURNUP].max(axis=1), 0.975) > 0.97 * highest:
        text += f" It could be more: the depletion table ends at {highest:.3g} MWd/kgU."
    return text


def _verdicts(findings: Findings) -> Topic:
    test, settings = findings.declared.test, findings.settings.consistency
    rows = [
        {
            "History": name,
            "Verdict": str(findings.histories[name].verdict),
            "p-value": figures["consistency_p_value"],
            "Its own plutonium, kg (95%)": interval_text(*_plutonium(figures)),
        }
        for name, figures in findings.by_history.items()
    ]
    return Topic(
        "Verdict on each history",
        "A history lists the batches of fuel whose waste went into the tank, with ranges for their "
        f"burnups and dates. The one named {DECLARED} is tested; any others are alternatives.\n\n"
        "The p-value is how often a true declaration's sample would look at least this false, "
        "wherever in the ranges the truth lies: it is the largest such rate, from "
        f"{settings.honest_simulations:,} simulated samples at each of the least favourable "
        f"places. A history fails at {settings.false_alarm_rate:g} or less, so up to that share of "
        "true ones fails too. A history that is not consistent gets its plutonium from wide "
        "priors, which keep its batches and allow them any burnup.\n\n"
        'The figure divides each ratio by the value predicted in the table under "The ratios".',
        pd.DataFrame(rows),
        plots.residual_figure(
            [str(ratio) for ratio in findings.ratios],
            test.clean_samples() - findings.predicted,
            findings.observed - findings.predicted,
        ),
        key=True,
    )


def _methods(findings: Findings) -> Topic:
    settings, truth = findings.settings, findings.truth
    ours = "These settings" if settings.errors.likelihood == "paper" else "The default"
    results = {
        "The declaration alone": findings.before_the_sample([DECLARED], "plutonium_kg"),
        ours: findings.by_default,
        "The paper's method": findings.by_paper,
    }
    rows = [
        {
            "Method": name,
            "Plutonium, kg (95%)": interval_text(*_plutonium(figures)),
            "Weight of the declared history": figures.get("declared_weight"),
            "The declaration's p-value": figures.get("consistency_p_value"),
        }
        for name, figures in results.items()
    ]
    weights = {"evidence": "their evidence (marginal likelihood)", "loo": "the paper's rule"}
    totals = {name: _plutonium(figures) for name, figures in results.items()}
    return Topic(
        "Plutonium, by this study and by the paper",
        f"This study's total mixes the histories that fit, by {weights[settings.weights]}. "
        "Unless the declaration fails, the default widens the interval until it holds wherever in "
        "the declared ranges the truth lies.\n\n"
        "The paper is Jung, Bosse and Göttsche's Bayesian Reprocessing Waste Analysis Method. It "
        "takes each batch to burn evenly and each ratio to have an independent error of "
        f"{settings.errors.paper_sd:.0%}, and weighs a history by the share of the ratios that it "
        "predicts best from the others. Its interval leaves out the error of the nuclear data. It "
        "has no test: its p-value here is this study's test under those assumptions.",
        pd.DataFrame(rows),
        plots.totals_figure(
            {name: values for name, values in totals.items() if isfinite(values[0])},
            None if truth is None else float(findings.account.nominal(truth[None])[0]),
        ),
    )


def _power(findings: Findings) -> Topic:
    power, sharper = findings.settings.consistency.power, findings.with_declared_spread
    curves = {f"History {name}": f.sensitivity for name, f in findings.histories.items()}
    text = (
        f"The smallest misstatement of every burnup that is detected {power:.0%} of the time, in "
        "simulated samples as contaminated as this one, and how often one concealed core of "
        "average burnup is detected. Passing says nothing about what the test would miss. At 1 in "
        "the figure the declaration is true, and the curve shows the false alarms."
    )
    if sharper:
        curves[f"Declared, with its spread to ±{SPREAD_TOLERANCE:g}"] = sharper
        now, then = (100 * curve.power[-0.3] for curve in (findings.declared.sensitivity, sharper))
        text += (
            "\n\nA batch's burnup spread is the relative standard deviation of burnup over its "
            "fuel. An uneven core looks like an even one of higher burnup, so a spread that is "
            f"not known can hide an understatement. Were burnup_spread declared to "
            f"±{SPREAD_TOLERANCE:g}, at the middle of its range, burnups understated by 30% would "
            f"be detected {then:.0f}% of the time, against {now:.0f}% now."
        )
    table = pd.DataFrame({name: findings.detectable(c) for name, c in curves.items()}).T
    table["concealed_core_power"] *= 100
    headers = {
        "detectable_understatement_pct": "Understatement detected, %",
        "detectable_overstatement_pct": "Overstatement detected, %",
        "concealed_core_power": "Concealed cores detected, %",
    }
    table = table.map(lambda pct: f"{pct:.0f}" if isfinite(pct) else "none")
    return Topic(
        "What these measurements could have shown",
        text,
        table.rename(columns=headers).reset_index(names="Declaration"),
        plots.power_figure(curves, power),
    )


def _details(findings: Findings) -> list[Topic]:
    histories, declared, truth = findings.histories, findings.declared, findings.truth
    fits = {f"{n}, stated ranges": f.posterior for n, f in histories.items()}
    fits |= {f"{n}, wide priors": f.wide for n, f in histories.items()}
    ratios = findings.ratio_table()
    return [
        Topic(
            "The ratios",
            "Atom ratios beside what the middle of every declared range predicts for clean waste. "
            "The total error covers measurement, nuclear data and the model. A probability of "
            "contamination near its prior value means that the sample does not tell.",
            pd.DataFrame(
                {
                    "Ratio": ratios["ratio"],
                    "Measured": ratios["value"],
                    "Predicted": ratios["predicted"],
                    "Total error (1 sd), %": (100 * ratios["total_relative_sd"]).round(1),
                    "Probability of contamination": ratios["contamination_probability"].round(2),
                }
            ),
        ),
        Topic(
            "Batches under the declared ranges",
            "A flat posterior repeats the declaration. One that leans on a bound points beyond it.",
            figure=plots.posterior_figure(declared.posterior, declared.test.prior, truth),
        ),
        Topic(
            "Batches under wide priors",
            "What the sample says when only the number of batches and their rough dates are given.",
            figure=plots.posterior_figure(declared.wide, declared.test.prior, truth),
        ),
        Topic(
            "Histories compared",
            "The leave-one-out (LOO) score is the log density of each ratio given the others, "
            "summed; it is refitted where its quick estimate is unreliable. The LOO weight is the "
            "share of the ratios that favour a history. The evidence is the likelihood averaged "
            "over the history's ranges. A history whose chains did not converge is left blank.",
            findings.compared.reset_index().rename(
                columns={
                    "history": "History",
                    "elpd_loo": "LOO score",
                    "loo_refits": "Refits",
                    "loo_weight": "LOO weight",
                    "log_evidence": "Log evidence",
                    "evidence_weight": "Weight by evidence",
                }
            ),
        ),
        Topic(
            "Convergence",
            "The worst value over each fit's unknowns. R-hat is 1 where the chains agree.",
            sampler_table(fits),
        ),
    ]


def _surrogates(scores: pd.DataFrame) -> Topic:
    headers = {
        "method": "Surrogate",
        "cooling": "Cooling time",
        "rmse_pct": "RMS error, %",
        "max_error_pct": "Worst error, %",
        "coverage": "Coverage",
        "interval_width": "Width, %",
        "interval_score": "Interval score, %",
    }
    return Topic(
        "Surrogates",
        "A surrogate interpolates the depletion table. These are its errors over all nuclides at "
        "burnups that were held out, with the coverage, width and score of its 95% intervals. The "
        "registered model is the Gaussian process, refitted to every row.",
        scores.rename(columns=headers),
    )


def _assumptions(findings: Findings) -> Topic:
    """Everything that the verdict takes on trust, with the histories as they were read."""
    settings, nuclides = findings.settings, findings.fuel.surrogate.nuclides
    isotopes = [name for name in nuclides if name.startswith(PLUTONIUM) and name != PLUTONIUM]
    cell = "the 5 MWe graphite reactor"
    if reactor := settings.reactor:
        cell = (
            f"a {reactor.reactor_type} {reactor.lattice} of {reactor.enrichment_wt_pct:g} wt% "
            "U-235 and no gadolinia"
        )
    source = (
        "Amounts are simulated by the built-in cell."
        if settings.depletion_table is None
        else "Amounts come from your depletion table. Their errors, the effect of power, and "
        "burnups beyond the table come from the built-in cell."
    )
    paragraphs = [
        "Ratios cannot verify the fuel's mass. The total is proportional to the declared "
        f"{settings.fuel_mass_t:g} t of uranium in a core. It is the {', '.join(isotopes)} in "
        f"the discharged fuel on the sampling date, {settings.sampled_on}, before any losses. Fuel "
        "whose waste never reached the sampled tank is invisible, and so is more fuel of the same "
        "burnups and ages.",
        f"{source} That is an infinite lattice of {cell}, at a mean "
        f"{specific_power_W_gU(settings):g} W/gU. Within a batch, burnup has a beta distribution "
        "of the batch's spread, and power follows it. A batch's discharge lies anywhere between "
        "its start and its end.",
        "The tank is well mixed, in proportion to each batch's share of a core times its mixing "
        "weight. Reprocessing does not separate the isotopes of an element, and passes the same "
        "share of each batch.",
        _error_model(findings),
        "Wide priors keep the number of batches, allow every burnup of the depletion table and a "
        f"spread of {_span(settings.burnup_spread)} whatever is declared, and move each discharge "
        f"by up to {settings.wide_cooling_margin_years:g} years more.",
    ]
    if findings.measured is None:
        paragraphs.append(
            "The sample is simulated: the middle of the declaration, with measurement error only."
        )
    batches = [
        {
            "History and batch": f"{name} {number}",
            "Operated": _span((batch.start, batch.end)),
            "Burnup, MWd/kgU": _span(batch.burnup_MWd_kgU),
            "Spread": _span(batch.burnup_spread or settings.burnup_spread),
            "Share of a core": _span(batch.core_fraction),
            "Mixing weight": _span(batch.mixing),
            "Reprocessed": _span(batch.reprocessed or ()),
        }
        for name, history in settings.histories.items()
        for number, batch in enumerate(history, 1)
    ]
    return Topic("Assumptions", "\n\n".join(paragraphs), pd.DataFrame(batches))


def _error_model(findings: Findings) -> str:
    errors, data = findings.settings.errors, findings.settings.data
    if errors.likelihood == "paper":
        return (
            f"Every ratio has an independent error of {errors.paper_sd:.0%}, whatever its own, as "
            "in the paper. That leaves out nuclear data and contamination, and accuses honest "
            "declarers far more often than the stated false-alarm rate."
        )
    water, (low, high) = data.light_water, errors.contamination_g_tU
    conditions = f"graphite temperature ({data.temperature_sd_K:g} K)"
    if reactor := findings.settings.reactor:
        coolant = {"PWR": f"boron ({water.boron_sd_ppm:g} ppm)", "BWR": f"void ({water.void_sd:g})"}
        conditions = (
            f"enrichment ({water.enrichment_sd:.0%}), "
            f"fuel temperature ({water.fuel_temperature_sd_K:g} K), {coolant[reactor.reactor_type]}"
        )
    assumed = [n for n in findings.likelihood.nuclides if n not in findings.fuel.assay_sd]
    return (
        f"Errors come from {data.draws} simulated draws of nuclear data, with evaluated "
        f"covariances where there are any, and of assumed changes in power, "
        f"throughout and in the last weeks ({data.power_sd:.0%}), "
        f"{conditions}, pitch ({data.pitch_sd:.0%}) and energy per fission ({data.burnup_sd:.0%}); "
        "from the whole difference between the ENDF/B and JEFF libraries; from the core's shape; "
        "from the surrogates; and from the model's record against assays of light-water fuel. A "
        f"nuclide with no such record (here {', '.join(assumed) or 'none'}) has an assumed "
        f"{errors.model_sd:.0%}, and plutonium {errors.plutonium_sd:.0%}. A ratio that gives no "
        f"error of its own is measured to {errors.measurement_sd:.1%}. Each element is "
        f"contaminated from natural sources with probability {errors.contamination_probability:g}, "
        f"by {low:g} to {high:g} g/tU. The false-alarm rate holds as far as these do."
    )


def _span(ends: tuple[object, ...]) -> str:
    return " to ".join(
        dict.fromkeys(f"{end:g}" if isinstance(end, float) else str(end) for end in ends)
    )
