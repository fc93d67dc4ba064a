"""The report's words: the answer, the findings, and everything that they assume."""

from collections.abc import Mapping
from math import isfinite

import numpy as np
import pandas as pd

from afterheat.bram import plots
from afterheat.bram.findings import (
    Findings,
    ratio_table,
    sampler_table,
)
from afterheat.bram.inference.kernels import BURNUP
from afterheat.bram.ratios import PLUTONIUM
from afterheat.bram.settings import Settings
from afterheat.bram.verification import Finding, Verdict
from afterheat.core.study.result import Topic


def answer(findings: Findings) -> str:
    declared, metrics = findings.declared, findings.metrics()
    sample = "simulated sample" if findings.origin == "simulated" else "sample"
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
            f"burnups understated by {metrics['detectable_understatement_pct']:.0f}% or "
            f"overstated by {metrics['detectable_overstatement_pct']:.0f}%."
        ),
        Verdict.INCONSISTENT: (
            f"The {sample} is inconsistent with the declaration ({p_value}){_at_ends(declared)}."
        ),
        Verdict.UNINFORMATIVE: (
            f"The data say nothing about the declaration: the {sample} does not contradict it "
            f"({p_value}), but could as well have missed burnups misstated by a factor of two."
        ),
    }[declared.verdict]
    return f"{verdict} {_total(declared, metrics)}"


def topics(findings: Findings) -> list[Topic]:
    verdicts, *details = _histories(findings)
    nuclides, simulated = findings.account.surrogate.nuclides, findings.origin == "simulated"
    return [
        verdicts,
        *([_plutonium(findings)] if findings.parts else []),
        *details,
        _assumptions(findings.declared.settings, nuclides, simulated),
        _surrogates(findings.surrogate_scores),
    ]


def _at_ends(declared: Finding) -> str:
    p_value = declared.p_value_at_range_ends
    if p_value <= declared.settings.consistency.false_alarm_rate:
        return ""
    return f", unless every burnup lies at the same end of its declared range (p = {p_value:.2g})"


def _total(declared: Finding, metrics: Mapping[str, float]) -> str:
    if not isfinite(metrics["plutonium_kg"]):
        return (
            "No burnups of these batches explain it, so there is no plutonium total: check the "
            "ratios, the dates and the reactor type."
        )
    wide = declared.verdict is not Verdict.CONSISTENT
    text = (
        f"{'With wide priors in its place, the' if wide else 'The'} plutonium total is "
        f"{metrics['plutonium_kg']:.3g} kg (95%: {metrics['plutonium_kg_lower']:.3g} to "
        f"{metrics['plutonium_kg_upper']:.3g}), for the declared mass of fuel."
    )
    highest = declared.test.domain[BURNUP, 1]
    if wide and np.quantile(declared.wide.batches[..., BURNUP].max(axis=1), 0.975) > 0.97 * highest:
        text += f" It could be more: the depletion table ends at {highest:.3g} MWd/kgU."
    return text


def _histories(findings: Findings) -> list[Topic]:
    histories, declared, truth = findings.histories, findings.declared, findings.truth
    test, settings = declared.test, declared.settings.consistency
    figures = pd.DataFrame(findings.by_history).T
    names = {name: str(finding.verdict) for name, finding in histories.items()}
    verdicts = figures.filter(regex="p_value|plutonium").assign(verdict=pd.Series(names))
    ratios = ratio_table(declared)
    fits = {f"{n}, stated ranges": f.posterior for n, f in histories.items()}
    fits |= {f"{n}, wide priors": f.wide for n, f in histories.items()}
    return [
        Topic(
            "Verdict on each history",
            "The p-value is how often an honest declarer's sample would look at least this "
            f"false, from {settings.honest_simulations:,} simulated ones. A history fails at "
            f"{settings.false_alarm_rate:g} or less, so that share of honest ones fails too. A "
            "history's own total comes from wide priors unless it is consistent.\n\n"
            "The second p-value is for the hardest honest case, with every burnup at the same end "
            "of its range. Only a history that fails by both is ruled out across its ranges.",
            verdicts.reset_index(names="history"),
            plots.residual_figure(list(ratios["ratio"]), test.clean_samples(), declared.observed),
        ),
        Topic(
            "What these measurements could have shown",
            f"The smallest misstatement of every burnup that is detected {settings.power:.0%} of "
            "the time, in simulated samples as contaminated as this one; inf means that none is. "
            "The last column is how often one concealed core of average burnup is detected. "
            "Passing says nothing about misdeclarations that the test would miss.",
            figures.filter(regex="detectable|concealed").reset_index(names="history"),
            plots.power_figure({n: f.sensitivity for n, f in histories.items()}, settings.power),
        ),
        Topic(
            "The ratios",
            "Atom ratios beside what the middle of the declaration predicts for clean waste. The "
            "total error covers measurement, nuclear data and the model. A probability of "
            "contamination near its prior value means that the sample does not tell.",
            ratios,
        ),
        Topic(
            "Batches under the declared ranges",
            "A flat posterior repeats the declaration. One that leans on a bound points beyond it.",
            figure=plots.posterior_figure(declared.posterior, test.prior, truth),
        ),
        Topic(
            "Batches under wide priors",
            "What the sample says when only the number of batches and their rough dates are given.",
            figure=plots.posterior_figure(declared.wide, test.prior, truth),
        ),
        Topic(
            "Histories compared",
            "Leave-one-out scores are refitted where Pareto k exceeds 0.7. On so few ratios their "
            "weights swing to 0 or 1 on small differences; the evidence is steadier. A history "
            "whose chains did not converge is left blank.",
            findings.compared.reset_index(),
        ),
        Topic(
            "Convergence",
            "The worst value over each fit's unknowns.",
            sampler_table(fits),
        ),
    ]


def _plutonium(findings: Findings) -> Topic:
    declared, parts, metrics = findings.declared, findings.parts, findings.metrics()
    priors = "stated ranges" if declared.verdict is Verdict.CONSISTENT else "wide priors"
    weights = {"evidence": "evidence", "loo": "LOO-CV"}[declared.settings.weights]
    return Topic(
        "Plutonium total",
        f"The total mixes these histories under their {priors}, weighted by {weights}. The "
        f"declaration alone implies {metrics['declared_plutonium_kg']:.3g} kg (95%: "
        f"{metrics['declared_plutonium_kg_lower']:.3g} to "
        f"{metrics['declared_plutonium_kg_upper']:.3g}).",
        pd.DataFrame({"history": name, "weight": weight} for name, (weight, _) in parts.items()),
        plots.plutonium_figure({"": findings.plutonium}),
    )


def _surrogates(scores: pd.DataFrame) -> Topic:
    return Topic(
        "Surrogates",
        "Errors over all nuclides at burnups of the depletion table that were held out, with the "
        "coverage, width and score of 95% intervals in per cent of the amount. The registered "
        "model is the Gaussian process, refitted to every row.",
        scores,
    )


def _assumptions(settings: Settings, nuclides: list[str], simulated: bool) -> Topic:
    """Everything that the verdict takes on trust, with the histories as they were read."""
    errors, data = settings.errors, settings.data
    isotopes = [name for name in nuclides if name.startswith(PLUTONIUM) and name != PLUTONIUM]
    low, high = errors.contamination_g_tU
    cell = (
        "Amounts come from your depletion table."
        if settings.depletion_table is not None
        else "Amounts are simulated, for an infinite lattice of the 5 MWe graphite reactor at a "
        f"constant {data.specific_power_W_gU:g} W/gU. Another reactor needs its own table."
    )
    error_model = (
        f"Every ratio has an independent error of {errors.paper_sd:.0%}, whatever its relative_sd, "
        "as in the paper. That leaves out nuclear data and contamination, and accuses honest "
        "declarers far more often than the stated false-alarm rate."
        if errors.likelihood == "paper"
        else f"Errors come from {data.draws} simulated draws, on the built-in graphite cell, of "
        f"nuclear data, power ({data.power_sd:.0%}), graphite temperature "
        f"({data.temperature_sd_K:g} K), pitch ({data.pitch_sd:.0%}) and energy per fission "
        f"({data.burnup_sd:.0%}); from the whole difference between ENDF/B and JEFF; from the "
        f"surrogates' own error; and from an assumed {errors.model_sd:.0%} on each nuclide and "
        f"{errors.plutonium_sd:.0%} on plutonium. A ratio without a relative_sd is measured to "
        f"{errors.measurement_sd:.1%}. Each element is contaminated from natural sources with "
        f"probability {errors.contamination_probability:g}, by {low:g} to {high:g} g/tU. The "
        "false-alarm rate holds as far as these do."
    )
    paragraphs = [
        "Ratios cannot verify the fuel's mass. The total is proportional to the declared "
        f"{settings.fuel_mass_t:g} t of uranium in a core. It is the {', '.join(isotopes)} in "
        f"the discharged fuel on the sampling date, {settings.sampled_on}, before any losses. Fuel "
        "whose waste never reached the sampled tank is invisible, and so is more fuel of the same "
        "burnups and ages.",
        f"{cell} Each batch has one burnup: a spread of burnups within a core reads as a higher "
        "one. Its discharge lies anywhere between its start and its end.",
        "An honest declarer's burnups lie independently anywhere in their ranges. If all lie at "
        "the same end, the declaration is true but fails far more often than the false-alarm rate; "
        "the p-value at the range's ends keeps to it.",
        "The tank is well mixed, in proportion to core_fraction times mixing. Reprocessing does "
        "not separate the isotopes of an element, and passes the same share of each batch.",
        error_model,
        "Wide priors keep the number of batches, allow every burnup of the depletion table, and "
        f"move each discharge by up to {settings.wide_cooling_margin_years:g} years more.",
    ]
    if simulated:
        paragraphs.append(
            "The sample is simulated: the middle of the declaration, with measurement error only."
        )
    batches = [
        {"history": name, "batch": number, **{key: _span(value) for key, value in batch}}
        for name, history in settings.histories.items()
        for number, batch in enumerate(history, 1)
    ]
    return Topic("Assumptions", "\n\n".join(paragraphs), pd.DataFrame(batches))


def _span(value: object) -> str:
    if isinstance(value, tuple):
        return " to ".join(dict.fromkeys(map(str, value)))
    return "" if value is None else str(value)
