"""Calibration over simulated campaigns. Each fleet of assemblies serves several campaigns."""

from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afterheat.bias import comparison, data, uncertainty
from afterheat.bias.applicability import Similarity
from afterheat.bias.benchmarks import read_benchmarks
from afterheat.bias.casks import cask_totals
from afterheat.bias.comparison import DEFAULT, FOREST, MOCABA, Evidence
from afterheat.bias.data import Deviations
from afterheat.bias.findings import method_table
from afterheat.bias.model import Z_ONE_SIDED, DefaultModel, PaperModel
from afterheat.bias.paper import gaussian, protocol
from afterheat.bias.paper.gaussian import covariance_factor
from afterheat.bias.physics import own_heat
from afterheat.bias.scope import Applications, Scope
from afterheat.bias.settings import Settings
from afterheat.bias.study import scope_of
from afterheat.core.arrays import FloatArray
from afterheat.core.parallel import parallel_map
from afterheat.core.settings import load_settings
from afterheat.core.statistics.intervals import (
    Z_95,
    interval_metrics,
    plus_or_minus,
    rmse,
    wilson_interval,
)
from afterheat.depletion.designs import DESIGNS
from benchmarks.harness import check, resumable

FLEETS = 4
CAMPAIGNS_PER_FLEET = 50
SHUFFLES = 60
CASK_SIZE = 12
TYPES = ("PWR", "BWR")


@dataclass(frozen=True)
class Fleet:
    """Assemblies with draws of their hidden errors, and the study's own view of them."""

    settings: Settings
    rows: pd.DataFrame
    errors: Deviations
    evidence: Evidence
    scope: Scope
    applications: Applications

    def measured(self, rows: pd.DataFrame) -> Evidence:
        cases = self.evidence.cases
        read = rows["measured_W"].to_numpy()[cases.index - 1]
        return replace(self.evidence, cases=cases.assign(measured=read))

    def simulate(self, seed: int, misread: bool = True) -> tuple[FloatArray, pd.DataFrame]:
        rng, settings = np.random.default_rng([seed, 1]), self.settings.data
        if not misread:
            settings = settings.model_copy(update={"misreading_pct": 0})
        shared = data.shared_truth(self.rows, self.errors, settings, rng)
        return shared, data.measure(self.rows, shared, self.errors, settings, rng)


@cache
def fleet(seed: int) -> Fleet:
    settings, rng = load_settings("bias", Settings), np.random.default_rng([seed, 2])
    rows = data.draw_rows(settings.data, rng)
    errors = data.deviations(rows, settings.data.draws, rng)
    rows["calculated_W"] = errors.nominal
    rows["measurement_sd_W"] = data.stated_sd(rows, errors.nominal)
    count = settings.data.measurements
    # Each campaign replaces these measurements; without a mass no second code is run.
    table = rows[:count].drop(columns="uranium_kg").assign(measured_W=errors.nominal[:count] + 1)
    benchmarks = read_benchmarks(table, None, settings)
    spread = uncertainty.from_depletion(benchmarks, None, settings.draws, settings.assumed, seed)
    cases = benchmarks.cases
    similarity = Similarity.fit(cases, True, spread.factor, spread.burnup_sd, spread.applications)
    scope = scope_of(benchmarks, similarity, np.ones(len(cases), bool), None, "user", settings)
    evidence = Evidence(cases, spread.factor, similarity.benchmarks, heat=True)
    return Fleet(settings, rows, errors, evidence, scope, scope.applications(rows[count:]))


def _oracle_bound(world: Fleet, seed: int) -> FloatArray:
    """The 95/95 bound of one who knows every error's covariance, and what was misread."""
    rows, (nominal, nuclear, design), settings = world.rows, world.errors, world.settings.data
    count = settings.measurements

    def same(column: str) -> FloatArray:
        return rows[column].to_numpy()[:, None] == rows[column].to_numpy()

    by_design = np.cov(design.T)
    shared = np.cov(nuclear.T) + settings.shared_design**2 * by_design * same("reactor_type")
    noise = by_design * same("assembly_id") + np.diag((rows["measurement_sd_W"] / nominal) ** 2)
    noise += (settings.calorimeter_sd_pct / 100) ** 2 * same("facility")
    read = world.simulate(seed, misread=False)[1]["measured_W"].to_numpy() / nominal - 1
    mean, covariance = gaussian.mocaba_update(shared, noise[:count, :count], read[:count])
    spread = np.sqrt(np.diag(covariance)) + np.sqrt(np.diag(by_design))
    return (nominal * (1 + mean + Z_ONE_SIDED * spread))[count:]


def _papers_methods(
    world: Fleet, evidence: Evidence, seed: int
) -> dict[str, dict[str, FloatArray]]:
    """The applications' biases by the forest and by MOCABA, on one measurement per assembly."""
    settings, rng = world.settings, np.random.default_rng(seed)
    resamples = protocol.draw_resamples(evidence.cases["assembly"], 1, rng)
    held_out, _ = protocol.forest_leave_one_out(
        evidence.correlation, evidence.bias, resamples, 100, comparison.growth_of(settings), rng
    )
    forest = PaperModel.fit(world.scope, evidence.cases, held_out, settings.forest, seed)
    by_forest = forest.answer(world.applications, allow_simulated=True)
    drawn, (cases, loadings) = resamples[0], world.applications[:2]
    both = pd.concat([evidence.cases.iloc[drawn], cases])
    factor = (
        np.vstack([evidence.loadings.components[drawn], loadings.components])
        * both[["scale"]].to_numpy()
    )
    noise = both["measurement_sd"].to_numpy() ** 2
    mean, covariance = gaussian.mocaba_update(
        factor @ factor.T, np.diag(noise[: len(drawn)]), evidence.bias[drawn]
    )
    sd = np.sqrt(np.diag(covariance) + noise)
    return {
        FOREST: _bias_columns(by_forest),
        MOCABA: plus_or_minus("bias", mean[len(drawn) :], Z_95 * sd[len(drawn) :]),
    }


def _bias_columns(answer: pd.DataFrame) -> dict[str, FloatArray]:
    return {f"bias{end}": answer[f"bias_W{end}"].to_numpy() for end in ("", "_lower", "_upper")}


def _one_campaign(world: Fleet, seed: int) -> dict[str, float]:
    settings, count = world.settings, world.settings.data.measurements
    shared, rows = world.simulate(seed)
    evidence, unseen = world.measured(rows), rows[count:]
    model = DefaultModel.fit(
        world.scope, evidence.cases, settings.hierarchical, settings.assumed.own_correlation, seed
    )
    answer = model.answer(world.applications, allow_simulated=True)
    observed = (unseen["calculated_W"] - unseen["measured_W"]).to_numpy()
    by_type = pd.Series(evidence.bias).groupby(evidence.cases["reactor_type"].to_numpy())
    mean, sd = (
        unseen["reactor_type"].map(moment).to_numpy() for moment in (by_type.mean(), by_type.std())
    )
    methods = {DEFAULT: _bias_columns(answer), **_papers_methods(world, evidence, seed)}
    methods[comparison.MEAN_BY_TYPE] = plus_or_minus("bias", mean, Z_95 * sd)
    scores: dict[str, Any] = {}
    for name, (mean, lower, upper) in ((name, each.values()) for name, each in methods.items()):
        found = {"rmse": rmse(observed - mean), **interval_metrics(observed, lower, upper)}
        scores |= {f"{name}, {score}": value for score, value in found.items()}

    # Every own error that each assembly could have had, so that a share is exact.
    could_be = shared[count:] * (1 + world.errors.design[:, count:])
    bound, oracle = answer["decay_heat_bound_W"].to_numpy(), _oracle_bound(world, seed)
    all_knowing = np.quantile(could_be, 0.95, axis=0)
    for kind in TYPES:
        of_kind = (unseen["reactor_type"] == kind).to_numpy()
        inside = of_kind & answer["in_domain"].to_numpy()
        for name, limit in (("bound", bound), ("oracle", oracle), ("all-knowing", all_knowing)):
            scores[f"{name} covers {kind}"] = np.mean((could_be <= limit)[:, inside])
            scores[f"{name} margin {kind}"] = np.median((limit / could_be - 1)[:, inside])
        for name, truth in (("bias_W", observed), ("decay_heat_W", unseen["true_W"].to_numpy())):
            within = (answer[f"{name}_lower"] <= truth) & (truth <= answer[f"{name}_upper"])
            scores[f"{name} coverage {kind}"] = within[of_kind].mean()
    return scores | {"bound covers casks": _cask_coverage(model, unseen, could_be, bound, seed)}


def _cask_coverage(
    model: DefaultModel,
    unseen: pd.DataFrame,
    could_be: FloatArray,
    bound: FloatArray,
    seed: int,
) -> float:
    loaded = np.flatnonzero(~np.isnan(bound))
    cask = np.arange(len(loaded)) // CASK_SIZE
    limits = cask_totals(model, unseen.iloc[loaded].assign(cask_id=cask))["decay_heat_bound_W"]
    independent = np.random.default_rng(seed).permuted(could_be[:, loaded], axis=0)
    totals = np.add.reduceat(independent, np.arange(0, len(loaded), CASK_SIZE), axis=1)
    return float(np.mean(totals <= limits.to_numpy()))


def _campaigns(number: int) -> pd.DataFrame:
    seeds = range(number * CAMPAIGNS_PER_FLEET, (number + 1) * CAMPAIGNS_PER_FLEET)
    return pd.DataFrame(parallel_map(partial(_one_campaign, fleet(number)), seeds, "Campaigns"))


def calibration(folder: Path) -> pd.DataFrame:
    """Intervals and bounds for unmeasured assemblies, against simulated truth."""
    steps = (resumable(folder / f"fleet{n}.parquet", partial(_campaigns, n)) for n in range(FLEETS))
    table = pd.concat(steps, ignore_index=True)
    rows = [check("campaigns", len(table), low=200)]
    for name in table.filter(like="coverage"):
        ours = name.endswith(TYPES) or name.startswith(DEFAULT)
        rows.append(check(name, table[name].mean(), *((0.92, 0.98) if ours else ())))
    rows += [check(name, table[name].mean()) for name in table.filter(regex=", (rmse|interval)")]
    for rival in (FOREST, MOCABA):
        gap = table[f"{DEFAULT}, rmse"] - table[f"{rival}, rmse"]
        rows.append(check(f"RMSE less that of {rival}", gap.mean(), high=0) | {"error": gap.sem()})
    enough = table.filter(regex="^(bound|oracle) covers") >= 0.95
    enough["bound covers both types"] = enough[[f"bound covers {kind}" for kind in TYPES]].all(
        axis=1
    )
    for name, hits in enough.sum().items():
        rows.append(check(f"share of campaigns: {name} at 95%", hits / len(table)))
        if name.startswith("bound"):
            top = wilson_interval(hits, len(table))[1]
            rows.append(check(f"top of that share's interval: {name}", top, low=0.95))
    for kind in TYPES:
        margin, oracle, least = (
            table[f"{n} margin {kind}"].median() for n in ("bound", "oracle", "all-knowing")
        )
        rows += [
            check(f"median margin {kind} in per cent", 100 * margin),
            check(f"margin over the oracle's {kind}", margin / oracle, high=1.5),
            check(f"margin over one who knows the shared errors too {kind}", margin / least),
        ]
    return pd.DataFrame(rows)


@cache
def half_told_fleet(seed: int) -> Fleet:
    """The same fleet on the built-in code, with the power of every other assembly stated."""
    world, rng = fleet(seed), np.random.default_rng([seed, 3])
    settings, count = world.settings, world.settings.data.measurements
    assembly = pd.factorize(world.rows["assembly_id"])[0]
    power = _powers(world.rows, rng)
    rows = world.rows.assign(specific_power_W_gU=power.where(assembly % 2 == 0))
    rows = rows.drop(columns="calculated_W")
    table = rows[:count].assign(measured_W=world.errors.nominal[:count])
    benchmarks = read_benchmarks(table, None, settings)
    # The correlations hardly depend on the power, so the fleet's own are kept.
    cases = benchmarks.cases
    assert cases["assembly"].tolist() == world.evidence.cases["assembly"].tolist()
    cases = cases.loc[world.evidence.cases.index]
    every = np.ones(len(cases), bool)
    benchmarks = replace(benchmarks, cases=cases)
    scope = scope_of(benchmarks, world.scope.similarity, every, None, "user", settings)
    evidence = replace(world.evidence, cases=cases)
    return Fleet(settings, rows, world.errors, evidence, scope, scope.applications(rows[count:]))


def _powers(rows: pd.DataFrame, rng: np.random.Generator) -> pd.Series:
    """Each plant runs at 0.55 to 1.2 of its lattice's usual power, which the model is not told."""
    usual = {name: its for kind in DESIGNS.values() for name, its in kind.items()}
    plant, assembly = (pd.factorize(rows[name])[0] for name in ("lattice", "assembly_id"))
    level = rng.uniform(0.55, 1.2, plant.max() + 1)[plant]
    own = rng.lognormal(0, 0.12, assembly.max() + 1)[assembly]
    return rows["lattice"].map(lambda name: usual[name].specific_power_W_gU) * level * own


def _one_half_told_campaign(world: Fleet, seed: int) -> dict[str, float]:
    settings, count, rng = (
        world.settings,
        world.settings.data.measurements,
        np.random.default_rng(seed),
    )
    stated = world.rows["specific_power_W_gU"]
    run = world.rows.assign(specific_power_W_gU=stated.fillna(_powers(world.rows, rng)))
    errors = world.errors._replace(nominal=own_heat(run, None) * data.unsaid_factors(run, rng))
    shared = data.shared_truth(run, errors, settings.data, rng)
    rows = data.measure(run, shared, errors, settings.data, rng)
    model = DefaultModel.fit(
        world.scope,
        world.measured(rows).cases,
        settings.hierarchical,
        settings.assumed.own_correlation,
        seed,
    )
    answer, unseen = model.answer(world.applications, allow_simulated=True), rows[count:]
    true, bound = unseen["true_W"].to_numpy(), answer["decay_heat_extrapolated_bound_W"]
    observed = answer["calculated_W"] - unseen["measured_W"].to_numpy()
    scores = {"in the area": answer["in_domain"].mean()}
    for label, its in (("stated", stated[count:].notna()), ("unknown", stated[count:].isna())):
        of = its.to_numpy()
        for name, truth in (("bias_W", observed), ("decay_heat_W", true)):
            within = answer[f"{name}_lower"].le(truth) & answer[f"{name}_upper"].ge(truth)
            scores[f"{name} coverage, power {label}"] = within[of].mean()
        scores[f"bound covers, power {label}"] = (true <= bound)[of].mean()
        scores[f"median margin in per cent, power {label}"] = 100 * (bound / true - 1)[of].median()
    return scores


def _half_told_campaigns(number: int) -> pd.DataFrame:
    seeds = range(number * CAMPAIGNS_PER_FLEET, (number + 1) * CAMPAIGNS_PER_FLEET)
    work = partial(_one_half_told_campaign, half_told_fleet(number))
    return pd.DataFrame(parallel_map(work, seeds, "Campaigns"))


def unknown_histories(folder: Path) -> pd.DataFrame:
    """The built-in code, when it is told the power of half the benchmarks and applications."""
    steps = (
        resumable(folder / f"fleet{n}.parquet", partial(_half_told_campaigns, n))
        for n in range(FLEETS)
    )
    table, rows = pd.concat(steps, ignore_index=True), []
    for name, values in table.items():
        if str(name).startswith("bound covers"):
            hits = (values >= 0.95).sum()
            top = wilson_interval(hits, len(table))[1]
            rows.append(check(f"share of campaigns: {name} at 95%", hits / len(table)))
            rows.append(check(f"top of that share's interval: {name}", top, low=0.95))
        elif "coverage" in str(name):
            admitted = 0.99 if str(name).startswith("decay_heat") else None
            rows.append(check(str(name), values.mean(), 0.92, 0.98, admitted))
        else:
            rows.append(check(str(name), values.mean()))
    return pd.DataFrame(rows)


def _one_shuffle(world: Fleet, seed: int) -> pd.DataFrame:
    evidence = world.measured(world.simulate(seed)[1])
    bias = np.random.default_rng(seed).permutation(evidence.bias)
    cases = evidence.cases.assign(measured=evidence.cases["calculated"] - bias)
    quicker = {"hierarchical": world.settings.hierarchical.model_copy(update={"folds": 10})}
    found = comparison.compare(
        replace(evidence, cases=cases), world.settings.model_copy(update=quicker), seed
    )
    return method_table(found, seed)[["r2"]]


def shuffled(folder: Path) -> pd.DataFrame:
    """With the biases shuffled among the rows, there is nothing to find."""
    r2 = pd.concat(parallel_map(partial(_one_shuffle, fleet(0)), range(SHUFFLES), "Shuffles"))["r2"]
    rows = []
    for name, values in r2.groupby("method"):
        rows.append(check(f"{name}, mean R²", values.mean(), high=0) | {"largest": values.max()})
    return pd.DataFrame(rows)


def domain(folder: Path) -> pd.DataFrame:
    """Acceptance of ordinary unseen assemblies, and rejection of plain extrapolations."""
    beyond: dict[str, list[tuple[float, float]]] = {
        "burnup_MWd_kgU": [(1, 8), (60, 80)],
        "cooling_years": [(1, 2), (50, 1000)],
        "enrichment_wt_pct": [(0.7, 1.1), (5.2, 6)],
    }
    rng, accepted, rejected, misfit = np.random.default_rng(0), [], [], []
    for world in map(fleet, range(FLEETS)):
        cases, loadings, reasons, _ = world.applications
        accepted.append(reasons == "")
        for name, ranges in beyond.items():
            for span in ranges:
                moved = cases.assign(**{name: rng.uniform(*span, len(cases))})
                rejected.append(world.scope.domain.standing(moved).distance > 0)
        direct = np.hstack(
            [covariance_factor(draws[:, -len(cases) :].T) for draws in world.errors[1:]]
        )
        ratio = np.sqrt(loadings.variance) / np.linalg.norm(direct, axis=1)
        # The two sets of draws differ, which shifts every sd alike.
        misfit.append(ratio / np.median(ratio) - 1)
    rows = [
        check("ordinary assemblies accepted", np.mean(accepted), low=0.9),
        check("extrapolations rejected", float(np.mean(rejected)), low=0.95),
        check("relative RMS error of an interpolated uncertainty", rmse(misfit)),
    ]
    return pd.DataFrame(rows)
