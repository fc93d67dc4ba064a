"""The workspace: the working folder, with the package's own files behind it."""

from importlib.resources import files
from pathlib import Path

import yaml

from afterheat.core.files import file_md5, folder_md5, json_md5

PACKAGE = Path(str(files("afterheat")))
SOURCE = "src/afterheat/"
# A wheel carries the repository's workspace files inside the package.
TEMPLATE = PACKAGE / "workspace" if (PACKAGE / "workspace").is_dir() else PACKAGE.parents[1]


def shipped(relative: str) -> Path:
    """A workspace file: the working folder's copy if it has one, or else the package's."""
    return Path(relative) if Path(relative).exists() else TEMPLATE / relative


def dependency_md5(stage: str) -> str | None:
    """One hash of the code and data that the package's `dvc.yaml` lists, if it has the stage."""
    pipeline = yaml.safe_load((TEMPLATE / "dvc.yaml").read_bytes())
    if stage not in pipeline["stages"]:
        return None
    paths = [
        PACKAGE / name.removeprefix(SOURCE) if name.startswith(SOURCE) else shipped(name)
        for name in pipeline["stages"][stage]["deps"]
    ]
    return json_md5([folder_md5(path) if path.is_dir() else file_md5(path) for path in paths])


def state_folder(name: str) -> Path:
    """A folder for what neither git nor DVC keeps: search journals, locks and one-off data."""
    folder = Path(".afterheat", name).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def code_hash() -> str:
    """A hash of the installed code, on which the DVC stages of a workspace depend.

    Returns
    -------
    str
        As `dvc.lock` spells a folder's MD5.
    """
    return folder_md5(PACKAGE)
