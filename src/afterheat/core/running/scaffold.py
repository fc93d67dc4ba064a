"""A workspace's files: a new one from those that the package carries, and a new DVC stage."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from inspect import getfile
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML

from afterheat.core.errors import InputError
from afterheat.core.files import replacing
from afterheat.core.installation import own_requirement, package_versions
from afterheat.core.messages import warn
from afterheat.core.results.folder import RESULTS, output_folder, settings_of
from afterheat.core.running.runner import prepared
from afterheat.core.tables import ColumnMap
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


def add_stage(
    study: str,
    name: str,
    data: Path | str | None = None,
    experiment: Path | str | None = None,
    overrides: Iterable[str] = (),
    *,
    columns: ColumnMap = None,
    method: Sequence[str] | str = (),
    **tables: Path | str | None,
) -> None:
    """Add a run to the workspace's pipeline, and put its tables under DVC.

    `dvc repro` then runs it whenever its files, its settings or the code change.

    Parameters
    ----------
    study : str
    name : str
        Of the stage and of its model.
    data, experiment, overrides, columns, method, **tables
        As for `run`, but tables must be files in the workspace, and methods `"MODULE:NAME"`.
    """
    if not Path("dvc.yaml").is_file():
        raise InputError("This folder has no dvc.yaml. Make a workspace with `afterheat init`.")
    editor, overrides = YAML(), list(overrides)  # it keeps the file's comments
    editor.indent(mapping=2, sequence=4, offset=2)
    editor.width = 4096
    pipeline, methods = (
        editor.load(Path("dvc.yaml")),
        [method] if isinstance(method, str) else method,
    )
    stages = pipeline["stages"]
    if name in stages:
        raise InputError(f"dvc.yaml has a stage {name} already. Choose another name.")
    with prepared(study, data, experiment, overrides, name, columns, [*methods], tables) as plan:
        job = plan.job
        files = {k: _inside(v) for k, v in {"data": job.data, **job.tables}.items() if v}
        settings = {"experiment": _inside(experiment)} if experiment else {}
    # DVC empties a stage's folder before it runs, so that must hold nothing of the user's.
    output_folder(RESULTS / name).refuse_additions()

    options = [("name", name), *files.items(), *settings.items()]
    options += [("set", each) for each in overrides] + [("method", each) for each in methods]
    options += [("column", f"{theirs}={ours}") for theirs, ours in job.columns.items()]
    words = ["python", "-m", "afterheat", "run", study, *(f"--{k}={v}" for k, v in options)]
    built_in = stages.get(study, {}).get("deps", [])
    named = [value for value in settings_of(job).values() if isinstance(value, str)]
    named += [getfile(sys.modules[each.partition(":")[0].removesuffix(".py")]) for each in methods]
    deps = [*files.values(), *settings.values(), *map(_inside, filter(_is_inside, named))]
    deps += [path for path in built_in if not (job.data and path == f"data/{study}")]
    stages[name] = {
        "cmd": _literal(shlex.join(words)),
        "params": list(stages.get(study, {}).get("params", ["seed"])),
        "deps": [_literal(path) for path in dict.fromkeys(deps)],
        "outs": [f"results/{name}"],
    }
    if "publish" in stages:
        stages["publish"].setdefault("deps", []).append(f"results/{name}")
    pipeline.setdefault("metrics", []).append(f"results/{name}/headline.json")
    for plot in list(pipeline.get("plots", [])):
        for path, axes in plot.items() if isinstance(plot, dict) else ():
            if path.startswith(f"results/{study}/"):
                own = path.replace(f"results/{study}/", f"results/{name}/")
                pipeline["plots"].append({own: {**axes, "title": name}})
    for path in files.values():
        _put_under_dvc(path)
    with replacing(Path("dvc.yaml")) as fresh:
        editor.dump(pipeline, fresh)


def _is_inside(path: Path | str) -> bool:
    return os.path.isfile(path) and Path(path).absolute().is_relative_to(Path.cwd())  # noqa: PTH113


def _inside(path: Path | str) -> str:
    if not _is_inside(path) or ".." in Path(path).parts:
        raise InputError(
            f"{path} lies outside the workspace, where a clone has no copy. Move it in."
        )
    return Path(path).absolute().relative_to(Path.cwd()).as_posix()


def _literal(text: str) -> str:
    """DVC would fill in `${name}`."""
    return text.replace("${", "\\${")


def _put_under_dvc(path: str) -> None:
    command = [sys.executable, "-m", "dvc", "add", "--", path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = " ".join(done.stderr.partition("ERROR:")[2].strip().splitlines()[:1])
        warn(f"The stage depends on {path}, but `dvc push` will not carry it: {cause}")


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
