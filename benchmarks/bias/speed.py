"""The forest beside scikit-learn's, and the commands at full size."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from afterheat.bias import comparison, data
from afterheat.bias.data import make_data
from afterheat.bias.paper import protocol
from afterheat.bias.settings import Settings
from afterheat.core.settings import load_settings
from afterheat.core.statistics.intervals import rmse
from afterheat.core.tables import write_table
from benchmarks.bias.campaigns import fleet
from benchmarks.harness import check, command_cost, timed

TREES = 500
RESAMPLES = 100
# scikit-learn's whole loop takes most of an hour, so it is timed on this many of its forests.
PEER_FORESTS = 49


def forest_beside_scikit_learn(folder: Path) -> pd.DataFrame:
    world, rng = fleet(0), np.random.default_rng(0)
    evidence, growth = world.measured(world.simulate(0)[1]), comparison.growth_of(world.settings)
    resamples = protocol.draw_resamples(evidence.cases["assembly"], RESAMPLES, rng)
    loop = partial(protocol.forest_leave_one_out, evidence.correlation, evidence.bias)
    loop(resamples[:1], 10, growth, rng)
    (ours, _), seconds = timed(lambda: loop(resamples, TREES, growth, rng))

    peer = RandomForestRegressor(
        TREES, min_samples_split=growth.min_split, min_samples_leaf=growth.min_leaf
    )
    z, peer_seconds = [], 0.0
    for turn in range(PEER_FORESTS):
        target = 2 * turn
        # scikit-learn works in single precision, which would tie close correlations; their
        # distance from 1 keeps them apart and gives the same trees.
        x, y = (
            rows[target]
            for rows in protocol.training_sets(evidence.correlation, evidence.bias, resamples[turn])
        )
        peer.set_params(random_state=turn)
        _, took = timed(partial(peer.fit, 1e3 * (x[:, None] - 1), y))
        peer_seconds += took * resamples.size / PEER_FORESTS
        theirs = np.array([tree.predict([[0]])[0] for tree in peer.estimators_])
        z.append((ours.values[turn, target] - theirs.mean()) / (theirs.std() * np.sqrt(2 / TREES)))
    rows = [
        check("forests", resamples.size, low=9800),
        check("CPU seconds", seconds, high=20),
        check("scikit-learn's CPU seconds, extrapolated", peer_seconds),
        check("times as fast", peer_seconds / seconds, low=100),
        check("RMS difference in Monte Carlo errors", rmse(z), high=1.3),
        check("largest difference in Monte Carlo errors", np.abs(z).max(), high=4),
    ]
    return pd.DataFrame(rows)


def sizes(folder: Path) -> pd.DataFrame:
    """A fit of 1,000 benchmarks, and its bounds for 10,000 assemblies, on the built-in code."""
    settings = load_settings(
        "bias",
        Settings,
        overrides=[
            "bias.data.assemblies=1000",
            "bias.data.measurements=1000",
            "bias.data.applications=7",
        ],
    )
    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        make_data(settings.data, 1, work)
        fuel = data.draw_fleet(10_000, "U", np.random.default_rng(1))
        write_table(fuel, work / "fleet.csv")
        commands = {
            "1000 benchmarks": ["run", "bias", "--data", "benchmarks.csv", "--name", "large"],
            "10000 assemblies": ["predict", "large", "fleet.csv", "--out", "bounds.csv"],
        }
        rows = []
        for label, words in commands.items():
            cost = command_cost("afterheat", *words, cwd=work)
            rows.append(
                check(f"{label}, seconds", cost.seconds, high=20 if "assemblies" in label else 300)
            )
            rows.append(check(f"{label}, GB", cost.gigabytes, high=2))
        bounds = pd.read_csv(work / "bounds.csv")["decay_heat_bound_W"]
    return pd.DataFrame([*rows, check("share with a bound", bounds.notna().mean(), low=0.9)])
