"""Which Afterheat this is: where it came from, and the versions of what it stands on."""

import json
import platform
import re
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from inspect import getfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from afterheat.core.workspace import PACKAGE, TEMPLATE, stage_dependencies

_NOT_TO_PREDICT = {
    *("python", "afterheat", "mlflow", "torch", "lightning", "pymc", "pytensor", "nutpie", "arviz"),
    *("dvc", "ruamel-yaml", "optuna", "lightgbm", "salib", "matplotlib", "sqlalchemy", "pooch"),
    *("h5py", "typer", "xlsxwriter"),
}


def own_requirement() -> str:
    """How to install this very Afterheat again: by the folder, wheel or git URL it came from."""
    record = metadata.distribution("afterheat").read_text("direct_url.json")
    if record is None:
        return f"afterheat=={metadata.version('afterheat')}"
    origin = json.loads(record)
    url = origin["url"]  # installers record it without credentials
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"afterheat @ {url}"


def prediction_requirements() -> list[str]:
    """What a stored model needs beside the code that it carries, at the versions in use."""
    versions = package_versions()
    versions["mlflow-skinny"] = versions["mlflow"]
    return [f"{name}=={number}" for name, number in versions.items() if name not in _NOT_TO_PREDICT]


def write_code(study: str, archive: Path) -> None:
    """Zip the code that a study's models need, with the record that lets it be found."""
    (entry,) = metadata.entry_points(group="afterheat.studies", name=study)
    folders = [path for path in stage_dependencies(study) if path.is_relative_to(PACKAGE)]
    files = {f"afterheat/{path.name}": path for path in PACKAGE.glob("__init__.py*")}
    files["afterheat/workspace/params.yaml"] = TEMPLATE / "params.yaml"
    for folder in folders or [PACKAGE / "core", PACKAGE / "depletion"]:
        files |= _files_under(folder, PACKAGE.parent)
    if (package := entry.module.partition(".")[0]) != "afterheat":
        source = Path(getfile(import_module(package)))
        source = source.parent if source.stem == "__init__" else source
        files |= _files_under(source, source.parent)
    version = metadata.version("afterheat")
    record = f"afterheat-{version}.dist-info"
    with ZipFile(archive, "w", ZIP_DEFLATED, strict_timestamps=False) as zipped:
        for name, path in sorted(files.items()):
            zipped.write(path, name, ZIP_STORED if path.suffix == ".npz" else None)
        zipped.writestr(f"{record}/METADATA", f"Name: afterheat\nVersion: {version}\n")
        zipped.writestr(f"{record}/entry_points.txt", f"[{entry.group}]\n{study} = {entry.value}\n")


def _files_under(source: Path, root: Path) -> dict[str, Path]:
    paths = (path for path in (source, *source.rglob("*")) if "__pycache__" not in path.parts)
    return {path.relative_to(root).as_posix(): path for path in paths if path.is_file()}


@cache
def package_versions() -> dict[str, str]:
    """The versions of Python, Afterheat and its direct dependencies."""
    required = [line for line in metadata.requires("afterheat") or () if "extra ==" not in line]
    versions = {"python": platform.python_version()}
    for package in ("afterheat", *(re.split(r"[^\w.-]", line)[0] for line in required)):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
