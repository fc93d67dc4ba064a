"""Any number of output files as one table."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from afterheat.conversion.origen2 import read_origen2
from afterheat.conversion.scale import read_inventory_interface, read_origen_tables
from afterheat.conversion.serpent import read_serpent
from afterheat.conversion.steps import Steps, step_table
from afterheat.core.errors import InputError
from afterheat.core.files import existing_file
from afterheat.core.messages import track
from afterheat.core.nuclides import nuclide_name

MAX_BYTES = 2_000_000_000
# Full decay chains hold thousands of nuclides that never reach a nanogram in a tonne.
_TRACE_G_TU = 1e-9


def convert(
    files: Sequence[Path | str] | Path | str,
    nuclides: Iterable[str] = (),
    material: str | None = None,
) -> pd.DataFrame:
    """Other depletion codes' output as one table.

    Parameters
    ----------
    files : file, or list of files
        OpenMC's `depletion_results.h5`, Serpent's `_dep.m`, the `.out` or `ii.json` of SCALE's
        ORIGEN, or ORIGEN2's printed output.
    nuclides : list of str, optional
        Only these, in any usual spelling. By default, all that reach 1 ng in a tonne.
    material : str, optional
        Only this material, by its name or id.

    Returns
    -------
    data frame
        A row for each file, material and step: `source`, `material`, `enrichment_wt_pct`,
        `time_days`, `burnup_MWd_kgU`, `cooling_years`, `k_eff` and `decay_heat_W_tU` where the file
        has them, and `<nuclide>_g_tU`. A tonne is of initial heavy metal. A burnup that the
        inventory contradicts is left empty, with a warning.
    """
    paths = [files] if isinstance(files, Path | str) else list(files)
    if not paths:
        raise InputError("Name at least one file to convert.")
    tables = [_table(existing_file(file), material) for file in track(paths, len(paths), "Files")]
    table = pd.concat(tables, ignore_index=True)
    inventory = table.filter(regex="_g_tU$")
    names = [nuclide_name(text) or text.strip() for text in nuclides]
    if missing := [name for name in names if f"{name}_g_tU" not in inventory]:
        raise InputError(f"None of the files holds the nuclide {', '.join(missing)}.")
    shown = [f"{name}_g_tU" for name in names] or inventory.columns[inventory.max() >= _TRACE_G_TU]
    return table[[*table.columns.drop(inventory.columns), *dict.fromkeys(shown)]]


def _table(path: Path, material: str | None) -> pd.DataFrame:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the {MAX_BYTES // 10**9} GB allowed.")
    try:
        table = pd.concat([step_table(str(path), steps) for steps in _read(path, material)])
    except InputError:
        raise
    except (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        # The readers name the damage that they know of. This is for a file of some other shape.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        kind = "OpenMC's results" if _is_hdf5(path) else "a depletion code's output"
        raise InputError(f"{path} is damaged, and cannot be read as {kind}: {cause}.") from error
    return pd.concat([pd.Series(str(path), table.index, name="source"), table], axis=1)


def _read(path: Path, material: str | None) -> list[Steps]:
    if _is_hdf5(path):
        from afterheat.conversion.openmc import read_openmc

        return read_openmc(path, material)
    # All that is read is ASCII, whatever a title or a comment holds.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if path.suffix.lower() == ".m":
        return read_serpent(path, text, material)
    if path.suffix.lower() == ".json":
        return read_inventory_interface(path, text, material)
    if "History overview for case" in text:
        return read_origen_tables(path, text, material)
    if "REACTIVITY AND BURNUP DATA" in text:
        return read_origen2(path, text, material)
    raise InputError(
        f"{path} is neither OpenMC's .h5, Serpent's _dep.m nor SCALE's ii.json, and holds no "
        "tables of ORIGEN2, or of ORIGEN from SCALE 6.2 on."
    )


def _is_hdf5(path: Path) -> bool:
    return path.suffix.lower() in (".h5", ".hdf5")
