"""Typed settings from `params.yaml`, then an experiment file, then `--set`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import Field
from yaml import YAMLError

from afterheat.core.errors import InputError
from afterheat.core.files import existing_file
from afterheat.core.study.contract import find_study, study_names
from afterheat.core.study.sections import S, Section, checked, unknown_setting
from afterheat.core.workspace import TEMPLATE


class ParallelSettings(Section):
    workers: int | None = Field(ge=1)
    scheduler: str | None


class Seed(Section):
    seed: int = Field(ge=0, lt=2**31)


def load_settings(
    name: str, kind: type[S], experiment: Path | None = None, overrides: Iterable[str] = ()
) -> S:
    """One block of the settings, checked.

    Parameters
    ----------
    name : str
        The block's key in `params.yaml`, such as `leakage`.
    kind : subclass of Section
        Its class, such as `afterheat.leakage.Settings`.
    experiment : file, optional
        Settings that override `params.yaml`.
    overrides : list of str
        Single settings, as `KEY=VALUE`, that override both.

    Returns
    -------
    An instance of `kind`.
    """
    return checked(kind, load_params(experiment, overrides)[name], name)


def load_params(experiment: Path | None = None, overrides: Iterable[str] = ()) -> dict[str, Any]:
    """All the settings as plain values. Every block that was changed has been checked."""
    params = defaults = default_params()
    for path in [*Path().glob("params.yaml"), *([experiment] if experiment else [])]:
        params = _overlay(params, _read_yaml(path))
    for override in overrides:
        params = _with_override(params, override)
    for name, block in params.items():
        if name not in defaults:
            raise unknown_setting(str(name), defaults)
        if name != "seed" and block != defaults[name]:
            checked(_kind(name), block, name, defaults)
    checked(Seed, {"seed": params["seed"]})
    return params


def default_params() -> dict[str, Any]:
    """The package's own `params.yaml`, and an empty block for each study that others add."""
    blocks: dict[str, Any] = {study: {} for study in study_names()}
    return blocks | _read_yaml(TEMPLATE / "params.yaml")


def _kind(name: str) -> type[Section]:
    return ParallelSettings if name == "parallel" else find_study(name).settings


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        content: Any = OmegaConf.to_container(OmegaConf.load(existing_file(path)))
    except (YAMLError, OmegaConfBaseException, UnicodeDecodeError, OSError) as error:
        raise InputError(f"{path} cannot be read as YAML settings: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold settings as `name: value`, not a list.")
    return content


def _overlay(params: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    merged = params | layer
    for name in layer.keys() & (params.keys() - {"seed"}):
        if layer[name] != params[name]:
            merged[name] = _overlay_block(_kind(name), params[name], layer[name])
    return merged


def _overlay_block(kind: Any, block: Any, layer: Any) -> Any:
    """Sections merge key by key. Anything else, a user's own mapping too, is replaced whole."""
    is_section = isinstance(kind, type) and issubclass(kind, Section)
    if not (is_section and isinstance(block, dict) and isinstance(layer, dict)):
        return layer
    kinds = {name: field.annotation for name, field in kind.model_fields.items()}
    return block | {k: _overlay_block(kinds.get(k), block.get(k), v) for k, v in layer.items()}


def _with_override(params: dict[str, Any], override: str) -> dict[str, Any]:
    key, value = parse_override(override)
    config = OmegaConf.create(params)
    try:
        OmegaConf.update(config, key, value, merge=False)
    except (OmegaConfBaseException, ValueError, IndexError) as error:
        raise InputError(f"--set {override}: {str(error).splitlines()[0]}") from error
    changed: Any = OmegaConf.to_container(config)
    return changed


def parse_override(override: str) -> tuple[str, Any]:
    """The key and value of `KEY=VALUE`, the value read as YAML."""
    key, equals, text = override.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set takes KEY=VALUE, not {override!r}.")
    try:
        parsed: Any = OmegaConf.to_container(OmegaConf.from_dotlist([f"value={text}"]))
    except (YAMLError, OmegaConfBaseException) as error:
        raise InputError(f"--set {key}: {text!r} cannot be read as a YAML value.") from error
    return key.strip(), parsed["value"]
