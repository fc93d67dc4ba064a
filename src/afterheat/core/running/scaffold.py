"""A new workspace, from the files that the package carries."""

import shutil
from pathlib import Path
from typing import Any

import yaml

from afterheat.core.errors import InputError
from afterheat.core.installation import own_requirement, package_versions
from afterheat.core.workspace import SOURCE, TEMPLATE

_COPIED = ("MLproject", "params.yaml", ".dvc/config", ".dvcignore", ".gitignore")
_COPIED_FOLDERS = ("experiments", "data/sciglass", "data/weather")
_CODE_HASH = "afterheat.md5"


def init(folder: Path | str) -> None:
    """Make a workspace in which `dvc repro` and `mlflow run` work.

    Parameters
    ----------
    folder : path
        It may hold other files, but none that would be overwritten.
    """
    folder = Path(folder)
    if folder.is_file():
        raise InputError(f"{folder} is a file, not a folder.")
    for name in (*_COPIED, *_COPIED_FOLDERS, "dvc.yaml", "python_env.yaml"):
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists already. Choose a new or empty folder.")
    (folder / ".dvc").mkdir(parents=True, exist_ok=True)
    for name in _COPIED:
        shutil.copyfile(TEMPLATE / name, folder / name)
    for name in _COPIED_FOLDERS:
        shutil.copytree(TEMPLATE / name, folder / name)
    if not (folder / ".git").exists():
        with (folder / ".dvc/config").open("a", encoding="utf-8") as config:
            config.write("    no_scm = true\n")
    _write_yaml(folder / "dvc.yaml", _pipeline_on_installed_code())
    _write_yaml(folder / "python_env.yaml", _environment())


def _pipeline_on_installed_code() -> dict[str, Any]:
    """With no source files to depend on, the stages depend on a hash of the installed package."""
    pipeline: dict[str, Any] = yaml.safe_load((TEMPLATE / "dvc.yaml").read_bytes())
    for stage in pipeline["stages"].values():
        data = [path for path in stage["deps"] if not path.startswith(SOURCE)]
        stage["deps"] = data if data == stage["deps"] else [*data, _CODE_HASH]
    code = {
        "cmd": f"python -m afterheat code-hash > {_CODE_HASH}",
        "outs": [{_CODE_HASH: {"cache": False}}],
        "always_changed": True,
    }
    return pipeline | {"stages": {"code": code, **pipeline["stages"]}}


def _environment() -> dict[str, Any]:
    versions = package_versions()
    # Unpinned, pip would take the newest torch, which may be a build of several gigabytes.
    torch = f"torch=={versions['torch'].partition('+')[0]}"
    return {
        "python": versions["python"],
        "build_dependencies": ["pip"],
        "dependencies": [torch, own_requirement()],
    }


def _write_yaml(path: Path, content: dict[str, Any]) -> None:
    path.write_text(yaml.safe_dump(content, sort_keys=False), encoding="utf-8")
