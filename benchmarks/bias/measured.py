"""The study on other people's measurements."""

from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.bias import study, uncertainty
from afterheat.bias.applicability import Domain
from afterheat.bias.benchmarks import read_benchmarks
from afterheat.bias.paper import gaussian
from afterheat.bias.physics import own_heat
from afterheat.bias.settings import Settings
from afterheat.core.reference import reference_file
from afterheat.core.running.runner import new_job
from afterheat.core.settings import load_settings
from afterheat.core.statistics.intervals import cluster_bootstrap, rmse
from afterheat.core.study.job import Job
from afterheat.core.study.result import Result
from afterheat.core.tables import write_table
from afterheat.depletion.calorimetry import REFERENCE, read_calorimetry
from benchmarks.depletion.calorimetry import c20_cycles, same_residence
from benchmarks.harness import check

KEFF_COLUMNS = {
    "keff_calc": "calculated",
    "keff_benchmark": "measured",
    "keff_benchmark_sd": "measurement_sd",
    "nuclear_data_sd_pct": "calculated_sd_pct",
}


def _job(path: Path, *overrides: str, columns: dict[str, str] | None = None) -> Job[Settings]:
    settings = load_settings("bias", Settings, overrides=overrides)
    return new_job("bias", settings, 0, path, columns=columns or {})


def _topic(result: Result, title: str) -> pd.DataFrame:
    return next(topic.table for topic in result.topics if topic.title == title)


def _calorimetry(folder: Path) -> Path:
    path = folder / "calorimetry.csv"
    write_table(read_calorimetry(reference_file(REFERENCE)), path)
    return path


def _clab_rows() -> pd.DataFrame:
    table = read_calorimetry(reference_file(REFERENCE))
    return table[(table["facility"] == "Clab") & table["calculated_W"].notna()]


def _methods(result: Result, label: str) -> list[dict[str, object]]:
    return [
        check(f"{label}, RMSE of {method.name}", method.metrics["rmse"]) | dict(method.metrics)
        for method in result.methods
    ]


def criticality(folder: Path) -> pd.DataFrame:
    """Twelve k-eff benchmarks: the study's MOCABA beside the update written out case by case."""
    matrix = reference_file("criticality/hmf_ck_matrix.csv")
    job = _job(
        reference_file("criticality/hmf_keff.csv"),
        f"bias.correlation={matrix}",
        columns=KEFF_COLUMNS,
    )
    result = study.run(job)
    cases = result.predictions
    given = pd.read_csv(matrix, index_col=0).loc[cases["id"], cases["id"]]
    factor, repairs = uncertainty.correlation_factor(given, matrix.name)
    factor = factor * (cases["calculated"] * cases["calculated_sd_pct"] / 100).to_numpy()[:, None]
    bias, noise = cases["observed_bias"].to_numpy(), cases["measurement_sd"].to_numpy()

    def closed_form(seen: np.ndarray) -> np.ndarray:
        """In the space of the factor's independent errors, where no matrix is singular."""
        scaled = factor[seen] / noise[seen, None]
        precision = np.eye(factor.shape[1]) + scaled.T @ scaled
        return factor @ np.linalg.solve(precision, scaled.T @ (bias / noise)[seen])

    left_out = [closed_form(~np.eye(len(bias), dtype=bool)[at])[at] for at in range(len(bias))]
    updated, _ = gaussian.mocaba_update(factor @ factor.T, np.diag(noise**2), bias)
    rows = [
        check(
            "largest gap to closed form, left out",
            np.abs(cases["mocaba_bias"] - left_out).max(),
            high=1e-10,
        ),
        check(
            "largest gap to closed form, all seen",
            np.abs(updated - closed_form(noise > 0)).max(),
            high=1e-10,
        ),
        check("repairs reported", len(repairs), low=1),
    ]
    return pd.DataFrame(rows + _methods(result, "k-eff"))


def clab(folder: Path) -> pd.DataFrame:
    """SCALE 5 and Afterheat against Clab's calorimeter, on the 83 rows that SCALE 5 calculated."""
    path = folder / "calorimetry.csv"
    write_table(_clab_rows(), path)
    scale, own = (study.run(_job(path, f"bias.code={code}")) for code in ("table", "afterheat"))
    path.unlink()  # other people's data stay out of the logged files
    uncorrected = scale.predictions["observed_bias_W"].to_numpy()
    corrected = own.predictions.eval("observed_bias_W - bias_W").to_numpy()
    lower, upper = cluster_bootstrap(
        lambda at: rmse(corrected[at]) - rmse(uncorrected[at]), own.predictions["assembly_id"], 0
    )
    gap = check(
        "corrected Afterheat's RMSE less uncorrected SCALE 5's, W",
        rmse(corrected) - rmse(uncorrected),
        high=0,
        admitted=0.6,
    )
    for name, result in (("scale5", scale), ("afterheat", own)):
        write_table(_topic(result, "Intervals by group"), folder / f"{name}_groups.csv")
        write_table(_topic(result, "The paper's measures"), folder / f"{name}_protocol.csv")
    rows = [
        check("rows", len(corrected), 83, 83),
        check("SCALE 5, the default's RMSE, W", scale.metrics["rmse"], high=4.1, admitted=4.2),
        check("SCALE 5, the default's coverage", scale.metrics["coverage"], low=0.9),
        check("SCALE 5, held-out rows in the domain", scale.metrics["in_domain"], low=0.9),
        check("Afterheat, held-out rows in the domain", own.metrics["in_domain"], low=0.9),
        check("Afterheat, the default's coverage", own.metrics["coverage"], low=0.9),
        check("Afterheat, median margin, %", own.metrics["median_margin_pct"]),
        check("SCALE 5, median margin, %", scale.metrics["median_margin_pct"]),
        gap | {"rmse_gap_lower": lower, "rmse_gap_upper": upper},
    ]
    return pd.DataFrame(rows + _methods(scale, "SCALE 5") + _methods(own, "Afterheat"))


def area(folder: Path) -> pd.DataFrame:
    """Each of Clab's assemblies, in the built-in code's area of applicability without it."""
    table, rows = read_calorimetry(reference_file(REFERENCE)).drop(columns="reactor"), []
    settings = load_settings("bias", Settings, overrides=["bias.code=afterheat"])
    cases = read_benchmarks(table, None, settings).cases
    at_clab = cases[cases["facility"] == "Clab"]
    for name, known in (("Clab", at_clab), ("all facilities", cases)):
        inside = [
            not Domain.fit(known.drop(its.index)).standing(its).distance.any()
            for _, its in at_clab.groupby("assembly")
        ]
        found = check(f"share in the area of {name}", float(np.mean(inside)), low=0.9)
        rows.append(found | {"assemblies": len(inside)})
    return pd.DataFrame(rows)


def clab_variants(folder: Path) -> pd.DataFrame:
    """Afterheat's corrected heat on the same rows, under other guesses at what they leave out."""
    table, path, rows = _clab_rows(), folder / "calorimetry.csv", []
    heats = {
        "C20's published cycles": own_heat(table, c20_cycles()),
        "JEFF yields and decay data": own_heat(table, None, "JEFF"),
        "the same time in the core": own_heat(same_residence(table), None),
    }
    for name, heat in heats.items():
        write_table(table.assign(calculated_W=heat), path)
        rows.append(check(f"{name}: RMSE, W", study.run(_job(path)).metrics["rmse"]))
    path.unlink()
    return pd.DataFrame(rows)


def other_facilities(folder: Path) -> pd.DataFrame:
    """Every row with a SCALE 5 value, GE-Morris's noisy BWR measurements among them."""
    path = _calorimetry(folder)
    result = study.run(_job(path))
    path.unlink()
    write_table(_topic(result, "Intervals by group"), folder / "groups.csv")
    names = ("measurements", "outliers", "in_domain", "median_margin_pct")
    rows = [check(name, result.metrics[name]) for name in names]
    return pd.DataFrame(rows + _methods(result, "SCALE 5"))
