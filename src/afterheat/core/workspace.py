"""The workspace: the working folder, with the package's own files behind it."""

import os
from importlib.resources import files
from pathlib import Path

import yaml

from afterheat.core.files import file_md5, folder_md5, json_md5

PACKAGE = Path(str(files("afterheat")))
SOURCE = "src/afterheat/"
# A wheel carries the repository's workspace files inside the package.
TEMPLATE = PACKAGE / "workspace" if (PACKAGE / "workspace").is_dir() else PACKAGE.parents[1]


def workspace_root() -> Path:
    """The working folder; but for a DVC experiment in a temporary copy, the workspace itself."""
    here, root = Path.cwd(), Path(os.environ.get("DVC_ROOT", ".")).resolve()
    return root if here.is_relative_to(root / ".dvc" / "tmp") else here


def shipped(relative: str) -> Path:
    """A workspace file: the working folder's copy if it has one, or else the package's."""
    return Path(relative) if Path(relative).exists() else TEMPLATE / relative


def dependency_md5(stage: str) -> str | None:
    """One hash of the code and data that the package's `dvc.yaml` lists, if it has the stage."""
    hashes = [folder_md5(p) if p.is_dir() else file_md5(p) for p in stage_dependencies(stage)]
    return json_md5(hashes) if hashes else None


def stage_dependencies(stage: str) -> list[Path]:
    """The code and data that the package's `dvc.yaml` lists for a stage."""
    stages = yaml.safe_load((TEMPLATE / "dvc.yaml").read_bytes())["stages"]
    return [
        PACKAGE / name.removeprefix(SOURCE) if name.startswith(SOURCE) else shipped(name)
        for name in stages.get(stage, {}).get("deps", [])
    ]


def stage_results() -> list[str]:
    """The names of the folders under `results/` that the workspace's `publish` stage depends on."""
    if not Path("dvc.yaml").is_file():
        return []
    stages = (yaml.safe_load(Path("dvc.yaml").read_bytes()) or {}).get("stages", {})
    paths = [Path(path) for path in stages.get("publish", {}).get("deps", [])]
    return [path.name for path in paths if path.parent == Path("results")]


def state_folder(name: str) -> Path:
    """A folder for what neither git nor DVC keeps: search journals, locks and one-off data."""
    folder = workspace_root() / ".afterheat" / name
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
