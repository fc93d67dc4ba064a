"""How uncertain the cross sections and fission yields are, and how their errors go together.

`covariances.npz` holds what `scripts/nuclear_library/covariances.py` derives from evaluations:
ENDF/B-VII.1's cross-section covariances, collapsed to one group in three of the model's spectra,
and JEFF-4.0's yield covariances, summed along the decay chains. What those lack is assumed here.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.sparse import block_diag, csr_array, eye_array, hstack, vstack

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError
from afterheat.depletion.chain import evaluation_named, nuclides
from afterheat.depletion.library import stored

SPECTRA = ("light_water", "mox", "graphite")

# Assumed, for a reaction without an evaluated covariance, or for the energies where it has none.
# Each is one error at all those energies. The two exceptions are well-measured thermal absorbers.
_ASSUMED_SD = 0.1
_ASSUMED_SD_OF = {"capture Xe135": 0.04, "capture Cd113": 0.02}


@dataclass(frozen=True)
class Errors:
    """Correlated errors of an array of quantities, as sums of independent causes."""

    relative_sd: FloatArray
    loadings: csr_array  # [quantity, cause]; times its transpose, the correlation matrix

    @property
    def causes(self) -> int:
        return self.loadings.shape[1]

    def scores(self, causes: FloatArray) -> FloatArray:
        """The quantities' standard scores [draw, ...] from the causes' [draw, cause]."""
        scores = np.ascontiguousarray((self.loadings @ causes.T).T)
        return scores.reshape(len(causes), *self.relative_sd.shape)


@cache
def cross_section_errors() -> Errors:
    """Of the one-group cross sections [spectrum, reaction]."""
    arrays = stored("cross_sections", "covariances")
    assumed = np.array([_ASSUMED_SD_OF.get(name, _ASSUMED_SD) for name in nuclides().reactions])
    lacking = [eye_array(len(assumed)) * assumed * (1 - s) for s in arrays["evaluated_share"]]
    root = hstack([csr_array(arrays["root"].astype(float)), vstack(lacking)])
    sd = np.sqrt(root.power(2).sum(1))
    return Errors(sd.reshape(len(SPECTRA), -1), csr_array(root / sd[:, None]))


@cache
def yield_errors(evaluation: str) -> Errors:
    """Of the yields [parent, nuclide]. Different parents' errors are independent."""
    arrays, own = stored("yields", "covariances"), evaluation_named(evaluation)
    sd = np.where(arrays["relative_sd"] > 0, arrays["relative_sd"], own.relative_sd.yields)
    loadings = block_diag([csr_array(root.astype(float)) for root in arrays["correlation_root"]])
    return Errors(sd * (own.constants.yields > 0), csr_array(loadings))


def cross_section_uncertainty(spectrum: str = "light_water") -> pd.DataFrame:
    """The uncertainty of each one-group cross section, and whether it is evaluated or assumed.

    Parameters
    ----------
    spectrum : {"light_water", "mox", "graphite"}
        The first is uranium oxide in a PWR, and serves for BWRs too.

    Returns
    -------
    pandas.DataFrame
        A row for each reaction, such as `capture U238`. `relative_sd` is one standard deviation
        over the value. `evaluated_share` is the share of the reaction's rate at energies that
        have an evaluated covariance. `basis` is `evaluated` where that is over 99%, `assumed`
        where it is under 1%, and otherwise `partly assumed`.
    """
    if spectrum not in SPECTRA:
        raise InputError(f"{spectrum!r} is not one of the spectra {', '.join(SPECTRA)}.")
    at = SPECTRA.index(spectrum)
    share = stored("cross_sections", "covariances")["evaluated_share"][at]
    columns = {
        "relative_sd": cross_section_errors().relative_sd[at],
        "evaluated_share": share,
        "basis": np.select(
            [share > 0.99, share < 0.01], ["evaluated", "assumed"], "partly assumed"
        ),
    }
    return pd.DataFrame(columns, index=pd.Index(nuclides().reactions, name="reaction"))


def yield_uncertainty(evaluation: str = "ENDF/B") -> pd.DataFrame:
    """The uncertainty of each fission yield, and where its correlations come from.

    Parameters
    ----------
    evaluation : {"ENDF/B", "JEFF"}

    Returns
    -------
    pandas.DataFrame
        A row for each `parent` and `nuclide`. A yield includes those of the nuclide's short-lived
        precursors. `relative_sd` is one standard deviation over the value. `basis` is `evaluated`
        where JEFF-4.0 gives the covariance, and `evaluated variance` where the correlations are
        assumed.
    """
    chain, arrays = nuclides(), stored("yields", "covariances")
    columns = {
        "relative_sd": yield_errors(evaluation).relative_sd.ravel(),
        "basis": np.where(arrays["evaluated"], "evaluated", "evaluated variance").ravel(),
    }
    index = pd.MultiIndex.from_product(
        [chain.yield_parents, chain.names], names=["parent", "nuclide"]
    )
    return pd.DataFrame(columns, index)[evaluation_named(evaluation).constants.yields.ravel() > 0]
