"""Any number of output files as one table."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.files import existing_file
from afterheat.core.messages import track
from afterheat.core.nuclides import nuclide_name

MAX_BYTES = 2_000_000_000
# Full decay chains hold thousands of nuclides that never reach a nanogram in a tonne.
_TRACE_G_TU = 1e-9


def convert(
    files: Sequence[Path | str], nuclides: Iterable[str] = (), material: str | None = None
) -> pd.DataFrame:
    """OpenMC's and Serpent's depletion output, a row for each file, material and step."""
    tables = [_read(existing_file(file), material) for file in track(files, len(files), "Files")]
    table = pd.concat(tables, ignore_index=True)
    inventory = table.filter(regex="_g_tU$")
    kept = [f"{nuclide_name(text) or text}_g_tU" for text in nuclides]
    for column in kept:
        if column not in inventory:
            raise InputError(f"None of the files holds the nuclide {column.removesuffix('_g_tU')}.")
    shown = kept or inventory.columns[inventory.max() >= _TRACE_G_TU]
    return table[[*table.columns.drop(inventory.columns), *dict.fromkeys(shown)]]


def _read(path: Path, material: str | None) -> pd.DataFrame:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the {MAX_BYTES // 10**9} GB allowed.")
    if path.suffix.lower() in (".h5", ".hdf5"):
        from afterheat.conversion.openmc import read_openmc

        try:
            table = read_openmc(path, material)
        except (OSError, KeyError) as error:
            raise InputError(f"{path} cannot be read as OpenMC's results: {error}") from error
    elif path.suffix.lower() == ".m":
        from afterheat.conversion.serpent import read_serpent

        table = read_serpent(path, material)
    else:
        raise InputError(f"{path} is neither OpenMC's .h5 nor Serpent's _dep.m.")
    table.insert(0, "source", str(path))
    return table
