"""The paper's ratio selection and figures 2 to 6: its likelihood, on noise-free samples."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from afterheat.bram import plots
from afterheat.bram.findings import sampler_table
from afterheat.bram.inference.kernels import BURNUP, COOLING
from afterheat.bram.inference.likelihood import Likelihood
from afterheat.bram.inference.posterior import Posterior, Problem
from afterheat.bram.inference.priors import Prior, even_prior, misstated_prior, wide_prior
from afterheat.bram.inference.sampling import fit
from afterheat.bram.model import Surrogate
from afterheat.bram.paper_selection import select_ratios
from afterheat.bram.plutonium import PlutoniumAccount, summary
from afterheat.bram.ratios import PAPER_RATIOS
from afterheat.bram.report import interval_text
from afterheat.bram.settings import DECLARED, Settings
from afterheat.bram.weights import contest
from afterheat.core.arrays import FloatArray
from afterheat.core.study.result import Topic

# The paper shifts its wrong priors upwards until they exclude the truth, and gives no figure.
WRONG_BY = 1.3


def prior_cases(
    prior: Prior, likelihood: Likelihood, domain: FloatArray, settings: Settings, seed: int
) -> dict[str, Posterior]:
    """Realistic, wide and wrong priors, when the truth is the middle of `prior`: figures 2 to 4."""
    observed = likelihood.clean_ratios(prior.middle[None])[0]
    cases = {
        "realistic": prior,
        "wide": wide_prior(prior, domain, settings.wide_cooling_margin_years),
        "wrong": misstated_prior(prior, WRONG_BY),
    }
    return {
        name: fit(Problem(case, likelihood, observed), settings.sampler, seed)
        for name, case in cases.items()
    }


def burnup_findings(cases: Mapping[str, Posterior]) -> pd.DataFrame:
    """By batch: where the wide posterior peaks, and how far the wrong one leans on its bound."""
    truth = cases["realistic"].problem.prior.middle[:, BURNUP]
    wide, wrong = cases["wide"].batches[..., BURNUP], cases["wrong"]
    low, high = wrong.problem.prior.low[:, BURNUP], wrong.problem.prior.high[:, BURNUP]
    lower, upper = np.quantile(wide, [0.025, 0.975], axis=0)
    return pd.DataFrame(
        {
            "Batch": 1 + np.arange(len(truth)),
            "True burnup, MWd/kgU": truth,
            "Peak under wide priors": [_peak(draws) for draws in wide.T],
            "Lower bound (95%)": lower,
            "Upper bound": upper,
            "Share in the lowest quarter of a wrong range": np.mean(
                wrong.batches[..., BURNUP] <= low + (high - low) / 4, axis=0
            ),
        }
    )


def _peak(draws: FloatArray) -> float:
    """The middle of the shortest interval that holds a fifth of the draws."""
    ordered, span = np.sort(draws), len(draws) // 5
    first = np.argmin(ordered[span:] - ordered[:-span])
    return float(ordered[first : first + span].mean())


def selection_topic(surrogate: Surrogate, prior: Prior, relative_sd: float, seed: int) -> Topic:
    """The paper gives no range for it: here, from half the least burnup to 1.5 times the most."""
    burnups = 0.5 * prior.low[:, BURNUP].min(), 1.5 * prior.high[:, BURNUP].max()
    cooling = prior.low[:, COOLING].min(), prior.high[:, COOLING].max()
    ranges = np.array([np.clip(burnups, *surrogate.domain[BURNUP]), cooling])
    best = select_ratios(surrogate, ranges, relative_sd, seed)
    counts = pd.concat([best["first"], best["second"]]).value_counts()
    papers = [str(ratio) for ratio in PAPER_RATIOS]
    counts = counts.reindex(list(dict.fromkeys([*counts.index, *papers])), fill_value=0)
    table = counts.rename("Times selected").rename_axis("Ratio").reset_index()
    table["In the paper's table 3"] = np.where(table["Ratio"].isin(papers), "yes", "no")
    return Topic(
        "The paper's ratio selection",
        f"The pair of ratios that best fixes one batch's burnup and cooling time, at each of "
        f"{len(best)} simulated test points, with independent errors of {relative_sd:.0%}. The "
        "score is the larger relative standard deviation of the two: its median is "
        f"{best['score'].median():.1%} for the pairs selected here, and "
        f"{best['score_of_table_3'].median():.1%} for the best pairs of the paper's table 3. The "
        "selection takes no account of nuclear data, contamination or isobaric interference.",
        table,
    )


def experiment_topics(
    priors: Mapping[str, Prior],
    likelihood: Likelihood,
    account: PlutoniumAccount,
    domain: FloatArray,
    settings: Settings,
    seed: int,
) -> list[Topic]:
    """`likelihood` is the paper's."""
    priors = {name: even_prior(prior) for name, prior in priors.items()}
    declared = priors[DECLARED]
    cases = prior_cases(declared, likelihood, domain, settings, seed)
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
            {
                "True history": name,
                "True total, kg": truth,
                "Before the sample, kg (95%)": interval_text(*summary(before, "kg").values()),
                "After it, kg (95%)": interval_text(*summary(after, "kg").values()),
                "Converged": "yes" if result.converged else "no",
            }
        )
    setting = "A noise-free simulated sample from the middle of the declaration, and the paper's"
    stated = {"realistic": declared, "wide": declared, "wrong": cases["wrong"].problem.prior}
    texts = {
        "realistic": (f"{setting} likelihood: its figure 2.", sampler_table(cases)),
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
            "5. A history's LOO-CV weight is the share of the ratios that it predicts best.",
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
