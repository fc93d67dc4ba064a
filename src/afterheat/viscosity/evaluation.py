"""Scores of the default method on groups that it has not seen."""

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray
from afterheat.core.statistics.held_out import group_folds
from afterheat.core.statistics.intervals import interval_metrics, interval_names, rmse
from afterheat.viscosity.calibration import FAMILIES
from afterheat.viscosity.data import Measurements
from afterheat.viscosity.ensemble import Ensemble
from afterheat.viscosity.myega import KELVIN
from afterheat.viscosity.oxides import ELEMENTS
from afterheat.viscosity.schemas import LOG_VISCOSITY

Fold = tuple[Measurements, Measurements]

MEASURED = f"measured_{LOG_VISCOSITY}"
ANSWER = interval_names(LOG_VISCOSITY)
ANCHOR_C = 1150.0


def split_folds(data: Measurements, scored: BoolArray, count: int, seed: int) -> list[Fold]:
    """Training and test sets. No test glass's composition stays in training, under any name."""
    groups, fold = data.glasses["group"][scored], np.full(len(scored), -1)
    fold[scored] = group_folds(groups, min(count, groups.nunique()), seed)
    tests = {number: data.take(fold == number) for number in range(fold.max() + 1)}
    return [(data.take(fold != n).without_twins_of(test), test) for n, test in tests.items()]


def described(test: Measurements, answers: pd.DataFrame) -> pd.DataFrame:
    """A method's answers beside what was measured, on the index of the test's points."""
    facts = {name: test.by_point(name) for name in ("glass_id", "source", "group", "waste_like")}
    facts |= {"molten": test.molten, "temperature_C": test.kelvin - KELVIN, MEASURED: test.measured}
    return pd.concat([pd.DataFrame(facts), answers], axis=1).set_axis(test.points.index)


def predict_points(ensemble: Ensemble, test: Measurements) -> pd.DataFrame:
    """Every point, from its glass's composition alone."""
    curves = ensemble.curves(test.fractions).take(test.glass)
    family = np.array(FAMILIES)[curves.family.argmax(axis=1)]
    return described(test, ensemble.predict(curves, test.kelvin).assign(family=family))


def predict_anchored(ensemble: Ensemble, test: Measurements, anchor_sd: float) -> pd.DataFrame:
    """Each glass's other points, given the one nearest 1150 °C and less any repeats of it."""
    distance = pd.Series(np.abs(test.kelvin - KELVIN - ANCHOR_C))
    anchor = distance.groupby(test.glass).idxmin().to_numpy(dtype=int)[:, None]
    curves = ensemble.curves(test.fractions).anchored(
        test.kelvin[anchor], test.measured[anchor], anchor_sd
    )
    answers = described(test, ensemble.predict(curves.take(test.glass), test.kelvin))
    return answers[test.kelvin != test.kelvin[anchor[test.glass, 0]]]


def errors(table: pd.DataFrame) -> pd.Series:
    """Predicted minus measured, of a described table."""
    return table[LOG_VISCOSITY] - table[MEASURED]


def scores(table: pd.DataFrame) -> dict[str, float]:
    """Errors and interval scores of a described table, in log10 Pa·s."""
    error = errors(table)
    return {
        "rmse": rmse(error),
        "mean_absolute_error": float(error.abs().mean()),
        "median_absolute_error": float(error.abs().median()),
        **interval_metrics(table[MEASURED], *(table[end] for end in ANSWER[1:])),
    }


def subgroups(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Cuts by what is known before a measurement."""
    predicted = table[LOG_VISCOSITY]
    return {
        "all": table,
        "900 to 1300 °C": table[table["molten"]],
        "waste-like, 900 to 1300 °C": table[table["molten"] & table["waste_like"]],
        **{name: table[table["family"] == name] for name in FAMILIES},
        "predicted under 10² Pa·s": table[predicted < 2],
        "predicted 10² to 10⁷ Pa·s": table[predicted.between(2, 7)],
        "predicted over 10⁷ Pa·s": table[predicted > 7],
        "in the domain": table[table["in_domain"]],
        "outside the domain": table[~table["in_domain"]],
    }


def domain_checks(ensemble: Ensemble, train: Measurements, test: Measurements) -> dict[str, float]:
    """The share of unseen points that `in_domain` accepts, as they are and taken far afield."""
    fractions, kelvin = test.fractions, test.kelvin
    silicon = ELEMENTS.index("Si")

    def for_silicon(element: str, share: float) -> np.ndarray:
        changed = fractions.copy()
        changed[:, ELEMENTS.index(element)] += share * fractions[:, silicon]
        changed[:, silicon] *= 1 - share
        return changed

    cases = {
        "unchanged": (fractions, kelvin),
        "all Si replaced by P": (for_silicon("P", 1), kelvin),
        "half the Si replaced by Mo": (for_silicon("Mo", 0.5), kelvin),
        "a fifth of the Si replaced by Pu": (for_silicon("Pu", 0.2), kelvin),
        "200 K above all the data": (fractions, np.full_like(kelvin, train.kelvin.max() + 200)),
        "200 K below all the data": (fractions, np.full_like(kelvin, train.kelvin.min() - 200)),
    }
    return {
        name: ensemble.predict(ensemble.curves(x).take(test.glass), t)["in_domain"].mean()
        for name, (x, t) in cases.items()
    }
