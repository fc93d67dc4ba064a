"""The paper's ratio selection and figures 2 to 6, as sections of the report."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from afterheat.bram import evaluation, plots
from afterheat.bram.inference.kernels import BURNUP, COOLING
from afterheat.bram.inference.likelihood import Likelihood
from afterheat.bram.inference.priors import Prior
from afterheat.bram.model import Surrogate
from afterheat.bram.paper.reproduction import WRONG_BY, burnup_findings, contest, prior_cases
from afterheat.bram.paper.selection import select_ratios
from afterheat.bram.plutonium import PlutoniumAccount, summary
from afterheat.bram.ratios import PAPER_RATIOS
from afterheat.bram.settings import DECLARED, Settings
from afterheat.core.study.result import Topic


def selection_topic(surrogate: Surrogate, prior: Prior, relative_sd: float, seed: int) -> Topic:
    """The paper gives no range for it: here, from half the least burnup to 1.5 times the most."""
    burnups = 0.5 * prior.low[:, BURNUP].min(), 1.5 * prior.high[:, BURNUP].max()
    cooling = prior.low[:, COOLING].min(), prior.high[:, COOLING].max()
    ranges = np.array([np.clip(burnups, *surrogate.domain[BURNUP]), cooling])
    best = select_ratios(surrogate, ranges, relative_sd, seed)
    counts = pd.concat([best["first"], best["second"]]).value_counts()
    papers = [str(ratio) for ratio in PAPER_RATIOS]
    counts = counts.reindex(list(dict.fromkeys([*counts.index, *papers])), fill_value=0)
    table = counts.rename("times_selected").rename_axis("ratio").reset_index()
    return Topic(
        "The paper's ratio selection",
        f"The pair of ratios that best fixes one batch's burnup and cooling time, at each of "
        f"{len(best)} simulated test points, with independent errors of {relative_sd:.0%}. The "
        "score is the larger relative standard deviation of the two: its median is "
        f"{best['score'].median():.1%} for the pairs selected here, and "
        f"{best['score_of_table_3'].median():.1%} for the best pairs of the paper's table 3. The "
        "selection takes no account of nuclear data, contamination or isobaric interference.",
        table.assign(in_table_3=table["ratio"].isin(papers)),
    )


def experiment_topics(
    priors: Mapping[str, Prior],
    likelihood: Likelihood,
    account: PlutoniumAccount,
    settings: Settings,
    seed: int,
) -> list[Topic]:
    """`likelihood` is the paper's."""
    declared = priors[DECLARED]
    cases = prior_cases(declared, likelihood, account.surrogate.domain, settings, seed)
    contests = {
        name: contest(
            priors,
            likelihood,
            likelihood.clean_ratios(prior.middle[None])[0],
            settings.sampler,
            seed,
        )
        for name, prior in priors.items()
    }
    panels, totals = {}, []
    for name, result in contests.items():
        before = account.prior([fit.problem for fit in result.posteriors.values()])
        after = account.posterior((result.loo_weights[n], f) for n, f in result.posteriors.items())
        truth = float(account.nominal(priors[name].middle[None])[0])
        panels[f"True history: {name}"] = before, after, truth
        totals.append(
            {"true_history": name, "true_kg": truth}
            | summary(before, "prior_kg")
            | summary(after, "posterior_kg")
            | {"converged": result.converged}
        )
    setting = "A noise-free simulated sample from the middle of the declaration, and the paper's"
    stated = {"realistic": declared, "wide": declared, "wrong": cases["wrong"].problem.prior}
    texts = {
        "realistic": (f"{setting} likelihood: its figure 2.", evaluation.sampler_table(cases)),
        "wide": ("The same with any burnup allowed: its figure 3.", burnup_findings(cases)),
        "wrong": (f"The same with every range of burnup times {WRONG_BY}: its figure 4.", None),
    }
    return [
        *(
            Topic(
                f"The paper's {name} priors",
                *texts[name],
                plots.posterior_figure(posterior, stated[name], declared.middle),
            )
            for name, posterior in cases.items()
        ),
        Topic(
            "The paper's comparison of histories",
            "Each history in turn makes a noise-free sample, and all are fitted to it: its figure "
            "5. Without noise, LOO-CV gives nearly all weight to whichever fits slightly better.",
            figure=plots.weights_figure(contests),
        ),
        Topic(
            "The paper's plutonium totals",
            "The histories' totals under equal weights before the sample, and under the LOO-CV "
            "weights after it: its figure 6. These leave out all error of the depletion model.",
            pd.DataFrame(totals),
            plots.plutonium_figure(panels),
        ),
    ]
