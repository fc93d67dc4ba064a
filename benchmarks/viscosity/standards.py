"""Certified glasses, from Fluegel (2007), predicted by a model that has seen nothing like them."""

from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.reference import reference_file
from afterheat.core.settings import load_settings
from afterheat.core.statistics.intervals import rmse
from afterheat.core.tables import as_table
from afterheat.viscosity import schemas, tools
from afterheat.viscosity.data import load_sciglass
from afterheat.viscosity.fitting import fit_ensemble, untuned
from afterheat.viscosity.model import ViscosityModel
from afterheat.viscosity.settings import Settings
from benchmarks.harness import check

LEVELS_LOG10 = (1.5, 6.6, 12.0)
# SciGlass holds these standards under many analyses, which differ by less than this.
SAME_GLASS = 0.015


def standard_glasses(folder: Path) -> pd.DataFrame:
    """Isokom temperatures of six standards, which may be 1.5 times as far off as Fluegel's."""
    compositions = pd.read_csv(reference_file("glass/standard_glasses_mol_pct.csv"), index_col=0)
    isokoms = pd.read_csv(reference_file("glass/standard_glasses_isokoms.csv"), skiprows=2)
    glasses = compositions.dropna().T.iloc[1:].reset_index(drop=True).assign(basis="mol")
    certified = isokoms.iloc[:, 1::2].to_numpy(dtype=float).ravel()
    fluegel = isokoms.iloc[:, 2::2].map(lambda cell: float(str(cell).strip("()*"))).to_numpy()

    sciglass, settings = load_sciglass(), load_settings("viscosity", Settings)
    fractions, _ = schemas.distinct_glasses(as_table(glasses, schemas.COMPOSITIONS))
    near = [np.abs(sciglass.fractions - glass).max(axis=1) < SAME_GLASS for glass in fractions]
    train = sciglass.take(~np.any(near, axis=0))
    ensemble = fit_ensemble(train, settings, untuned(settings.search), seed=0).ensemble
    model = ViscosityModel(ensemble, "measured", settings.prediction.model_dump())

    found = tools.temperature_at(model, glasses, [10**level for level in LEVELS_LOG10])
    found = found.reset_index(drop=True)
    covered = (found["temperature_C_lower"] <= certified) & (
        certified <= found["temperature_C_upper"]
    )
    found.assign(certified_C=certified).iloc[:, -7:].to_csv(folder / "isokoms.csv", index=False)
    peer = rmse(fluegel.ravel() - certified)
    return pd.DataFrame(
        [
            check("isokom RMSE in K", rmse(found["temperature_C"] - certified), high=1.5 * peer),
            check("isokom RMSE in K of Fluegel", peer),
            check("isokoms covered of 18", covered.sum(), low=16),
            check("isokoms in the domain of 18", found["in_domain"].sum(), low=18),
        ]
    )
