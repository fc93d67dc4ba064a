"""Public calorimetry of whole assemblies, as a benchmarks table.

The file is `epri_measure.csv` of github.com/liljenfeldt/decay_heat: measurements at Clab
(SKB R-05-62), GE-Morris and HEDL, with SCALE 5's results. It has no licence, so it is fetched.
"""

from pathlib import Path

import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.reference import MissingReference, reference_file
from afterheat.core.tables import check_table
from afterheat.depletion.schemas import BENCHMARKS

URL = (
    "https://raw.githubusercontent.com/liljenfeldt/decay_heat/"
    "08940998cdfbd67f3be342c514da06384240afb5/epri_measure.csv"
)
SHA256 = "693c77fa2d55cca685000503a21773426e7f2755e1781701f6d1f41861f399c2"
REFERENCE = "calorimetry/epri_measure.csv"
# The file was read from print, and some ones became capital i.
_MISREAD_IDS = {"CZI02": "CZ102", "IC5": "1C5", "IE5": "1E5"}


def fetch_calorimetry(
    url: str = URL, sha256: str = SHA256, cache: Path | None = None
) -> pd.DataFrame:
    """The public calorimetry, from `AFTERHEAT_REFERENCE` if that has it, else downloaded once.

    Parameters
    ----------
    url, sha256 : str
        The file's origin and its checksum.
    cache : Path, optional
        The folder that keeps the download.
    """
    import pooch

    try:
        path = reference_file(REFERENCE)
    except MissingReference:
        try:
            path = Path(pooch.retrieve(url, sha256, path=cache or pooch.os_cache("afterheat")))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Could not fetch {url}: {error}\nSave it as {REFERENCE} in a folder, and name "
                "that folder in AFTERHEAT_REFERENCE."
            ) from error
    if pooch.file_hash(str(path)) != sha256:
        raise InputError(f"{path} is not the pinned file: its SHA-256 is not {sha256}.")
    return read_calorimetry(path)


def read_calorimetry(path: Path) -> pd.DataFrame:
    """The pinned file in Afterheat's columns and units. `calculated_W` is SCALE 5's."""
    raw = pd.read_csv(path, sep=";", dtype={"Assembly ID": str})
    # Many of these rows are dated after the file was made.
    raw = raw[raw["Facility"] != "Clab New"]
    reactor = raw["Reactor"].str.strip()
    table = pd.DataFrame(
        {
            "assembly_id": reactor + " " + raw["Assembly ID"].replace(_MISREAD_IDS),
            "facility": raw["Facility"],
            "reactor": reactor,
            "reactor_type": raw["Reactor Type"],
            "lattice": raw["Assembly Type"],
            "enrichment_wt_pct": raw["Enrichment"],
            "uranium_kg": raw["Uranium"],
            "burnup_MWd_kgU": raw["Burnup"] / 1000,
            "cooling_years": raw["Cooling time"] / 365.25,
            "measured_W": raw["Measures decay heat"],
            "calculated_W": raw["Calculated decay heat"],
        }
    )
    return check_table(table, BENCHMARKS)
