"""The studies' generated data: DVC's copy under `data/`, or a one-off for other settings."""

from contextlib import suppress
from inspect import getfile
from pathlib import Path
from typing import Any

from afterheat.core.files import file_md5, json_md5, read_json, write_json
from afterheat.core.messages import say
from afterheat.core.outputs import OutputFolder
from afterheat.core.settings import load_params
from afterheat.core.study.contract import find_study
from afterheat.core.study.sections import Section, checked
from afterheat.core.workspace import dependency_md5, state_folder

_RECIPE = "recipe.json"
_FILES_OF_RELEASE_0_2 = (
    *(_RECIPE, "benchmarks.csv", "applications.csv", "depletion.csv", "spread.parquet"),
    *("discharge.csv", "startups.parquet", "training.parquet", "analyses.parquet"),
)


def default_data(study: str, settings: Section, seed: int) -> Path:
    """The folder of the data that these settings generate, made now if no fresh copy exists."""
    recipe = _recipe(study, settings, seed)
    one_off = state_folder("data") / f"{study}-{json_md5(recipe)}"
    for folder in (Path("data", study), one_off):
        if _recipe_in(folder) == recipe:
            return folder
    _make(study, settings, seed, one_off)
    return one_off


def make_data(study: str) -> Path:
    """Generate a study's default data from the workspace's settings: DVC's data stage.

    Parameters
    ----------
    study : str
        One whose default data are simulated.

    Returns
    -------
    Path
        `data/<study>`.
    """
    params = load_params()
    settings = checked(find_study(study).settings, params[study], study)
    _make(study, settings, params["seed"], folder := Path("data", study))
    return folder


def _recipe(study: str, settings: Section, seed: int) -> dict[str, Any]:
    """All that the data follow from, so that they are never used once any of it has changed."""
    found = find_study(study)
    sources = dependency_md5(f"{study}_data") or file_md5(Path(getfile(type(found))))
    return {"settings": found.data_settings(settings), "seed": seed, "sources": sources}


def _recipe_in(folder: Path) -> Any:
    with suppress(OSError, ValueError):
        return read_json(folder / _RECIPE)
    return None


def _unlisted(folder: Path) -> list[Path]:
    """Without a manifest, a recipe shows that Afterheat made the folder."""
    recipe = _recipe_in(folder)
    if not isinstance(recipe, dict) or recipe.keys() != {"settings", "seed", "sources"}:
        return []
    return [folder / name for name in _FILES_OF_RELEASE_0_2]


def _make(study: str, settings: Section, seed: int, path: Path) -> None:
    folder = OutputFolder(path, unlisted=_unlisted)
    with folder.reserved(), folder.replacing() as fresh:
        say(f"Generating the {study} study's simulated data")
        find_study(study).make_data(settings, seed, fresh)
        write_json(fresh / _RECIPE, _recipe(study, settings, seed))
