"""The recipe with the highest waste loading that meets a melter's limits.

A recipe is each ingredient's share of the feed's oxides, the waste first. Sequential quadratic
programming raises the waste's share from several random recipes, since the limits are not convex.
A liquidus limit applies only past a threshold, so each side of it is solved apart. The models'
domains have no gradient: where one cuts a solution off, a random search finds its edge. Whatever
is found is checked against every limit afterwards, as the limits are written.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.errors import InputError, refuse
from afterheat.core.files import not_read, replacing
from afterheat.core.messages import track, warn
from afterheat.core.models import predict_table
from afterheat.core.settings import load_settings
from afterheat.core.statistics.intervals import interval_names
from afterheat.core.study.result import Model
from afterheat.core.tables import ColumnMap, as_table, joined
from afterheat.viscosity import pnnl, schemas
from afterheat.viscosity.limits import Feeds, Limits, in_own_unit, oxide_inputs, scaled_ends
from afterheat.viscosity.model import default_model
from afterheat.viscosity.oxides import known_component, molar_mass
from afterheat.viscosity.schemas import OTHERS
from afterheat.viscosity.settings import Settings
from afterheat.viscosity.tools import Glasses, on_index_of

MET, NO_RECIPE = "meets the limits", "no recipe"
_SAMPLES, _STARTS = 128, 3
# Of a recipe's shares, for derivatives: the networks work in single precision.
_STEP = 1e-4
# Slacks are in units of their spread over random recipes. A solution keeps the first of these in
# hand, so that rounding cannot fail it, and a limit binds within the second.
_SAFETY, _BINDS = 5e-5, 2e-3
_VISCOSITY = [*interval_names(schemas.VISCOSITY), "pour_probability", "in_domain"]
_PLOTS = (".png", ".pdf", ".svg")


def waste_loading(
    model: Model | str,
    wastes: Glasses,
    additives: Glasses | None = None,
    experiment: Path | str | None = None,
    overrides: Iterable[str] = (),
    *,
    plot: Path | str | None = None,
    surrogates: Mapping[str, Model] | None = None,
    columns: ColumnMap = None,
) -> pd.DataFrame:
    """For each waste, the recipe with the highest loading that meets every limit.

    Parameters
    ----------
    model : str or model
        A viscosity model, or its registered name.
    wastes : data frame or file
        A glasses table of the wastes' oxides.
    additives : data frame or file, optional
        A glasses table of frits or additives, named by `glass_id`, which may be mixed freely. By
        default, those of the setting `viscosity.loading.additives`.
    experiment : file, optional
        Settings over `params.yaml`. The limits stand under `viscosity.loading`.
    overrides : list of str
        Single settings, as `KEY=VALUE`.
    plot : file, optional
        Where to draw each limited property against loading: `.png`, `.pdf` or `.svg`.
    surrogates : dict, optional
        Opened models, by the names that limits give them. Others are taken from the registry.
    columns : dict, optional
        From the wastes' headers to Afterheat's.

    Returns
    -------
    data frame
        The wastes, with `waste_loading_wt_pct` (of the feed's oxides), `status`, `binding_limits`,
        `not_checked`, the recipe as `recipe_NAME_wt_pct`, each limit's property under the limit's
        name, the model's viscosity, and the glass as `glass_OXIDE_wt_pct`. Where no recipe meets
        the limits these are empty, and `limits_not_met`, `closest_loading_wt_pct` and `confidence`
        describe the nearest one.
    """
    if plot and Path(plot).suffix.lower() not in _PLOTS:
        raise InputError(f"{plot}: a plot's name must end in {', '.join(_PLOTS)}.")
    with not_read(*([Path(plot)] if plot else [])):
        file = Path(experiment) if experiment else None
        settings = load_settings("viscosity", Settings, file, overrides).loading
        table = as_table(wastes, schemas.WASTES, columns)
        added = _additives(additives, settings.additives)
    limits = Limits(default_model(model), settings, surrogates or {})
    ingredients = pd.concat([schemas.mass_fractions(table), added]).fillna(0.0)
    ingredients[OTHERS] = ingredients.pop(OTHERS) if OTHERS in ingredients else 0.0
    _warn_of_blind_surrogates(limits, ingredients)

    rows, sweeps = [], {}
    names = table.reindex(columns=["glass_id"])["glass_id"]
    for position, row in track(enumerate(table.index), len(table), "Wastes"):
        mixed = ingredients.iloc[[position, *range(len(table), len(ingredients))]]
        problem = Formulation(limits, mixed.loc[:, mixed.any() | (mixed.columns == OTHERS)])
        recipe = problem.solve()
        rows.append(problem.described(recipe))
        sweeps[f"row {row}" if pd.isna(names[row]) else f"{names[row]}"] = problem, recipe
    answer = _in_order(pd.DataFrame(rows), limits, added.index, ingredients.columns)
    _warn_of_gaps(answer, limits)
    if plot:
        from afterheat.viscosity.plots import against_loading

        drawn = {name: (p.sweep(recipe), 100 * recipe[0]) for name, (p, recipe) in sweeps.items()}
        with replacing(Path(plot)) as fresh:
            against_loading(drawn, settings.limits).savefig(fresh, dpi=130)
    return on_index_of(wastes, joined(table, answer))


@dataclass
class Formulation:
    """One waste's problem. `ingredients` are mass fractions of components, the waste first."""

    limits: Limits
    ingredients: pd.DataFrame

    def feeds(self, recipes: FloatArray) -> Feeds:
        masses = np.maximum(recipes @ self.ingredients.to_numpy(), 0)
        return Feeds(list(self.ingredients), masses, self.limits.settings.retention)

    def slacks(self, recipes: FloatArray, below: Mapping[str, bool] | None = None) -> "Slacks":
        """`below` holds each liquidus to one side of its threshold; otherwise either will do."""
        feeds, slacks = self.feeds(recipes), {}
        assessed = self.limits.assess(feeds.components, feeds.masses)
        for name, limit in self.limits.limits.items():
            for (sign, _), slack in zip(scaled_ends(limit), assessed[name].slack.T, strict=True):
                label = f"{name} ({'low' if sign > 0 else 'high'})"
                if limit.property in pnnl.LIQUIDUS_FROM:
                    # In kelvin like the limit's own slack, at about the models' slope.
                    under = 5000 * self.limits.below_threshold(limit, feeds)
                    if below is None:
                        slack = np.maximum(slack, under)
                    elif below[limit.property]:
                        slack = under
                slacks[label] = slack
        slacks |= self.limits.ranges(feeds)
        known = {f"the domain of {name}'s model": a.in_domain for name, a in assessed.items()}
        return Slacks(slacks, known)

    @cached_property
    def _samples(self) -> FloatArray:
        """Random recipes, at every loading."""
        rng = np.random.default_rng(0)
        loading = rng.uniform(0, 0.9, (_SAMPLES, 1))
        added = rng.dirichlet(np.ones(len(self.ingredients) - 1), _SAMPLES)
        return np.hstack([loading, (1 - loading) * added])

    @cached_property
    def _sampled(self) -> "Slacks":
        return self.slacks(self._samples)

    @cached_property
    def _units(self) -> FloatArray:
        lower, upper = np.quantile(self._sampled.matrix, [0.25, 0.75], axis=0)
        return np.maximum(upper - lower, 0.01 * np.abs(upper) + 1e-12)

    def solve(self) -> FloatArray:
        """The best recipe that meets the limits, or else the one that comes nearest."""
        misses = np.minimum(self._sampled.matrix / self._units, 0).sum(axis=1)
        starts = self._samples[np.argsort(-misses - 1e-3 * self._samples[:, 0])[:_STARTS]]
        kinds = sorted(self.limits.properties & pnnl.LIQUIDUS_FROM.keys())
        sides = [
            dict(zip(kinds, s, strict=True)) for s in product((False, True), repeat=len(kinds))
        ]
        found = np.array([self._optimised(start, below) for start, below in product(starts, sides)])
        if not self.slacks(found).met.any():
            inmost = [self._optimised(starts[0], below, safest=True) for below in sides]
            found = np.array([*found, *inmost, *map(self._optimised, inmost, sides)])
        tried = np.vstack([found, self._samples[self._sampled.met]])
        checked = self.slacks(tried)
        if not checked.met.any():
            return tried[(checked.matrix / self._units).min(axis=1).argmax()]
        best = tried[np.where(checked.met, tried[:, 0], -1).argmax()]
        beyond = tried[np.where((checked.matrix >= 0).all(axis=1), tried[:, 0], -1).argmax()]
        return self._searched(best, beyond) if beyond[0] > best[0] + 1e-4 else best

    def _optimised(
        self, start: FloatArray, below: Mapping[str, bool], safest: bool = False
    ) -> FloatArray:
        """A local optimum of the loading or, for `safest`, of the least slack.

        The last variable is the slack that every limit must keep.
        """
        size = len(start)
        steps = _STEP * np.vstack([np.eye(size), -np.eye(size)])

        def scaled(recipes: FloatArray) -> FloatArray:
            return self.slacks(recipes + 1e-12, below).matrix / self._units

        def slope(x: FloatArray) -> FloatArray:
            moved = np.maximum(x[:-1] + steps, 0)
            ahead, behind = np.split(scaled(moved), 2)
            by_share = (ahead - behind).T / np.diag(moved[:size] - moved[size:])
            return np.column_stack([by_share, -np.ones(len(by_share))])

        goal, shares = -np.eye(size + 1)[-1 if safest else 0], np.append(np.ones(size), 0)
        constraints: list[dict[str, str | Callable[..., Any]]] = [
            {"type": "ineq", "fun": lambda x: scaled(x[None, :-1])[0] - x[-1], "jac": slope},
            {"type": "eq", "fun": lambda x: shares @ x - 1, "jac": lambda _: shares},
        ]
        x = minimize(
            lambda x: (goal @ x, goal),
            np.append(start, -1 if safest else _SAFETY),
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * size + [(-100, 1) if safest else (_SAFETY, _SAFETY)],
            constraints=constraints,
            options={"maxiter": 60, "ftol": 1e-6},
        ).x[:-1]
        x = np.where(x > 1e-7, x, 0)
        return x / x.sum() if x.sum() > 0 else start

    def _searched(self, best: FloatArray, beyond: FloatArray) -> FloatArray:
        """A higher loading within the models' domains, by random steps that shrink."""
        rng = np.random.default_rng(0)
        for spread in np.geomspace(0.05, 0.0005, 20):
            towards = rng.random((32, 1)) ** 3 * (beyond - best)
            tried = np.abs(best + towards + spread * rng.normal(size=towards.shape))
            tried = np.vstack([best, tried / tried.sum(axis=1, keepdims=True)])
            best = tried[np.where(self.slacks(tried).met, tried[:, 0], -1).argmax()]
        return best

    def described(self, recipe: FloatArray) -> dict[str, Any]:
        """The answer's columns for a recipe, which is checked here once more."""
        feeds, checked = self.feeds(recipe[None]), self.slacks(recipe[None])
        assessed = self.limits.assess(feeds.components, feeds.masses)
        slack = dict(zip(checked.by_limit, checked.matrix[0] / self._units, strict=True))
        chances = pd.Series([assessed[name].chance[0] for name in self._applying(feeds)])
        row = {"confidence": chances.min(), "not_checked": "; ".join(self.limits.not_checked())}
        if not checked.met[0]:
            missed = [name for name in slack if slack[name] < 0] + checked.outside(0)
            failed = {
                "limits_not_met": "; ".join(missed),
                "closest_loading_wt_pct": 100 * recipe[0],
            }
            return row | failed | {"status": NO_RECIPE}

        richer = recipe + 0.005 * (np.eye(len(recipe))[0] - recipe)
        binding = [name for name in slack if slack[name] < _BINDS]
        binding += self.slacks(richer[None]).outside(0)
        row |= {"waste_loading_wt_pct": 100 * recipe[0], "status": MET}
        row |= {"binding_limits": "; ".join(binding)}
        shares = zip(self.ingredients.index[1:], recipe[1:], strict=True)
        row |= {f"recipe_{name}_wt_pct": 100 * share for name, share in shares}
        for name in self._applying(feeds):
            row[name] = in_own_unit(self.limits.limits[name], assessed[name].value)[0]
        glass = pd.DataFrame(100 * feeds.glass, columns=feeds.components)
        row |= {f"glass_{name}_wt_pct": glass[name].item() for name in glass}
        melt = glass.assign(basis="wt", temperature_C=self.limits.settings.temperature_C)
        return row | predict_table(self.limits.model, melt)[_VISCOSITY].iloc[0].to_dict()

    def _applying(self, feeds: Feeds) -> list[str]:
        """The limits that apply to the first feed: a liquidus does only past its threshold."""
        idle = [
            kind
            for kind, (oxide, threshold) in pnnl.LIQUIDUS_FROM.items()
            if feeds.fraction_of(oxide)[0] < threshold
        ]
        return [name for name, limit in self.limits.limits.items() if limit.property not in idle]

    def sweep(self, recipe: FloatArray) -> dict[str, pd.DataFrame]:
        """Each limit's property and margins against loading, with the additives in fixed ratio."""
        loading = np.linspace(0.5 * recipe[0], min(max(1.4 * recipe[0], 0.2), 1), 60)
        added = (recipe[1:] + 1e-12) / (recipe[1:] + 1e-12).sum()
        feeds = self.feeds(np.column_stack([loading, np.outer(1 - loading, added)]))
        tables = {}
        for name, found in self.limits.assess(feeds.components, feeds.masses).items():
            limit = self.limits.limits[name]
            bands = found.value + np.outer([0, -1, 1], found.margin)
            if limit.property in pnnl.LIQUIDUS_FROM:
                oxide, threshold = pnnl.LIQUIDUS_FROM[limit.property]
                bands[:, feeds.fraction_of(oxide) < threshold] = np.nan
            tables[name] = pd.DataFrame(in_own_unit(limit, bands).T, 100 * loading)
        return tables


@dataclass(frozen=True)
class Slacks:
    """For some recipes, the slack of each end of each limit, and whether each model holds."""

    by_limit: dict[str, FloatArray]
    in_domain: dict[str, BoolArray]

    @property
    def matrix(self) -> FloatArray:
        return np.column_stack(list(self.by_limit.values()))

    @property
    def met(self) -> BoolArray:
        return (self.matrix >= 0).all(axis=1) & np.all(list(self.in_domain.values()), axis=0)

    def outside(self, recipe: int) -> list[str]:
        return [name for name, known in self.in_domain.items() if not known[recipe]]


def _additives(given: Glasses | None, listed: dict[str, dict[str, float]]) -> pd.DataFrame:
    """Mass fractions, by the additives' names."""
    if given is not None:
        table = as_table(given, schemas.ADDITIVES)
        names = table.reindex(columns=["glass_id"])["glass_id"]
        refuse(table, names.duplicated() & names.notna(), "glass_id", "names two additives")
        names = [f"additive_{n}" if pd.isna(name) else name for n, name in enumerate(names, 1)]
        return schemas.mass_fractions(table).set_axis(names)
    if not listed:
        raise InputError(
            "Give a frit or additives with --additives FILE, or under viscosity.loading.additives "
            "as experiments/viscosity/hanford.yaml does."
        )
    moles = pd.DataFrame(
        [{known_component(oxide): n for oxide, n in oxides.items()} for oxides in listed.values()],
        list(listed),
    )
    grams = moles * [molar_mass(oxide) for oxide in moles]
    return grams.div(grams.sum(axis=1), axis=0)


def _in_order(
    answer: pd.DataFrame, limits: Limits, additives: pd.Index, components: pd.Index
) -> pd.DataFrame:
    """With every column, whichever wastes had a recipe."""
    verdict = ["waste_loading_wt_pct", "status", "binding_limits", "limits_not_met"]
    verdict += ["closest_loading_wt_pct", "confidence", "not_checked"]
    glass = [f"glass_{name}_wt_pct" for name in components]
    recipe = [f"recipe_{name}_wt_pct" for name in additives]
    if taken := set(limits.limits) & {*verdict, *recipe, *_VISCOSITY, *glass, "trained_on"}:
        raise InputError(f"The limit {taken.pop()} has the name of another column. Rename it.")
    answer = answer.reindex(columns=[*verdict, *recipe, *limits.limits, *_VISCOSITY, *glass])
    answer[glass] = answer[glass].fillna(0.0).where(answer["status"] == MET, axis=0)
    return answer.assign(trained_on=limits.model.trained_on)


def _warn_of_blind_surrogates(limits: Limits, ingredients: pd.DataFrame) -> None:
    for name, model in limits.surrogates.items():
        major = ingredients.columns[ingredients.max() > 0.01]
        if unseen := [oxide for oxide in major if oxide not in oxide_inputs(model).values()]:
            warn(f"The model {name} has no input for {', '.join(unseen)}, and ignores it.")


def _warn_of_gaps(answer: pd.DataFrame, limits: Limits) -> None:
    if missing := limits.not_checked():
        warn(f"No limit was set on {', '.join(missing)}. The glass may fail on any of them.")
    if count := (answer["status"] == NO_RECIPE).sum():
        warn(
            f"No recipe meets the limits for {count} waste(s): see limits_not_met. If both ends of "
            "one limit are there, its model is too uncertain for so narrow a window. Lower "
            "viscosity.loading.confidence, or adapt the model to measured glasses like these."
        )
