"""The registered surrogates against fresh runs of the depletion model."""

from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.bram.inference.kernels import batch_amounts
from afterheat.bram.ratios import INPUTS, PAPER_RATIOS, nuclides_of
from afterheat.bram.simulator import cooled_grams, log_amounts, operation
from afterheat.bram.surrogates import score_surrogates
from afterheat.bram.uneven_core import tabulate
from afterheat.core.statistics.intervals import rmse
from afterheat.depletion.irradiation import irradiate
from benchmarks.bram.bench import default_bench
from benchmarks.harness import check

POINTS = 200


def surrogate_accuracy(folder: Path) -> pd.DataFrame:
    """Random burnups over the whole domain; half of the cooling times are under a year."""
    bench, rng = default_bench(), np.random.default_rng(2)
    surrogate = bench.fuel.surrogate
    least, most = np.log(surrogate.domain[0])
    burnups = np.exp(rng.uniform(least, most, POINTS))
    half = POINTS // 2
    years = np.append(rng.uniform(1, 100, half), np.exp(rng.uniform(np.log(0.003), 0, half)))
    truth = []
    for burnup, cooling in zip(burnups, years, strict=True):
        fuel = irradiate(*operation([burnup], bench.settings)).discharge
        grams = cooled_grams(fuel, np.array([cooling]), surrogate.nuclides[:-1])[0]
        truth.append(np.append(np.log(grams), log_amounts(fuel.cooled(cooling), [])))
    inputs = np.column_stack([burnups, years])
    error = np.abs(surrogate.log_grams(inputs) - truth)

    used = [*nuclides_of(PAPER_RATIOS), surrogate.nuclides[-1]]
    columns = [surrogate.nuclides.index(name) for name in used]
    batches = np.column_stack([inputs, np.ones((POINTS, 2)), np.zeros((POINTS, 2))])
    lookup = tabulate(surrogate, bench.fuel.by_power, used, np.ones(len(used)))
    tabulated = np.log(batch_amounts(lookup, batches))
    as_sampled = np.abs(tabulated - np.array(truth)[:, columns])
    beyond = inputs.copy()
    beyond[:half, 0], beyond[half:, 1] = rng.uniform(3.5, 30, half), rng.uniform(120, 1000, half)
    inside, outside = (
        surrogate.predict(pd.DataFrame(rows, columns=INPUTS))["in_domain"].mean()
        for rows in (inputs, beyond)
    )
    held_out = score_surrogates(bench.training).query("cooling == 'all'").set_index("method")
    return pd.DataFrame(
        [
            check("outputs", len(surrogate.nuclides)),
            check("worst error of any output, %", 100 * error.max(), high=0.5),
            check("root mean square error, %", 100 * rmse(error)),
            check("worst of table 3's nuclides and Pu, %", 100 * error[:, columns].max(), high=0.5),
            check("the same as the sampler reads them, %", 100 * as_sampled.max(), high=0.5),
            check("coverage of 95% intervals", (error <= surrogate.half_width).mean(), low=0.92),
            check("in_domain accepts", inside, low=0.9),
            check("in_domain rejects extrapolations", 1 - outside, low=0.95),
            *(
                check(f"held-out burnups, {method}: {name}", value)
                for method, row in held_out.drop(columns="cooling").iterrows()
                for name, value in row.items()
            ),
        ]
    )
