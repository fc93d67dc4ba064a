"""How a model is stored, and how it answers a table.

Every model in an MLflow store imports `load_model` and `predict_table` from this module.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from inspect import signature
from pathlib import Path
from typing import Annotated, Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict, TypeAdapter

from afterheat.core.errors import InputError, did_you_mean
from afterheat.core.files import read_json, write_json
from afterheat.core.study.contract import find_study
from afterheat.core.study.result import Model
from afterheat.core.tables import check_table, joined

FORMAT_VERSION = 3

# The annotation for a model's field that holds a table. Its index is not stored.
StoredFrame = Annotated[pd.DataFrame, BeforeValidator(lambda columns: pd.DataFrame(columns))]


def predict_table(model: Model, frame: pd.DataFrame, **options: Any) -> pd.DataFrame:
    """The input's rows in order, with the model's columns added."""
    table = check_table(frame, model.schema)
    chosen = {**model.options, **checked_options(model, options)}
    added = model.predict(table, **chosen)
    if model.options:
        # MLflow drops a misspelt option without a word, so the answer shows what was used.
        added = added.assign(options_used="; ".join(f"{k}={chosen[k]}" for k in model.options))
    if added.index.name not in (None, table.index.name):
        return added.reset_index()
    return joined(table, added).set_axis(frame.index)


def checked_options(model: Model, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options in their own types, or an InputError for one that the model lacks."""
    checked = dict(options)
    for name, value in options.items():
        if name not in model.options:
            if name in list(signature(model.predict).parameters)[1:]:
                continue
            known = f" Its options: {', '.join(model.options) or 'none'}."
            hint = did_you_mean(name, model.options) or known
            if isinstance(value, pd.DataFrame):
                raise InputError(f"This model takes no {name} table.")
            raise InputError(f"This model has no option {name}.{hint}")
        if (kind := type(model.options[name])) is str or (kind, type(value)) == (float, int):
            checked[name] = kind(value)
        elif not isinstance(value, kind):
            raise InputError(f"Option {name} takes a {kind.__name__}, not {value!r}.")
    return checked


def save_model(model: Model, study: str, folder: Path) -> None:
    """Write a model's fields as `model.json` and `arrays.npz`. Neither holds a pickle."""
    arrays: dict[str, Any] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            key = f"a{len(arrays)}"
            arrays[key] = value.astype(str) if value.dtype == object else value
            return {"__array__": key}
        if value is None or isinstance(value, str | int | float | np.generic):
            return value
        if (named := _named_parts(value)) is not None:
            return {name: encode(part) for name, part in named.items()}
        if isinstance(value, list | tuple):
            return [encode(part) for part in value]
        raise TypeError(f"A stored model cannot hold a {type(value).__name__}.")

    folder.mkdir(parents=True, exist_ok=True)
    stored = {"format": FORMAT_VERSION, "study": study, "state": encode(model)}
    write_json(folder / "model.json", stored)
    np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)


def _named_parts(value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, pd.DataFrame):
        return {name: value[name].to_numpy() for name in value}
    if isinstance(value, Mapping | BaseModel):
        return dict(value)
    if hasattr(value, "state"):  # an estimator, whose fitted attributes are not fields
        return dict(value.state())
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value) if field.init}
    return None


def from_state(kind: Any, state: Any) -> Any:
    """Rebuild a stored dataclass, and all that it holds, from its fields' annotations.

    Parameters
    ----------
    kind : a dataclass, or a union of them
        Of a union, here or in a field, the member whose fields are the stored ones is taken.
    state : dict
        What `Study.load` was given.
    """
    config = ConfigDict(arbitrary_types_allowed=True, extra="forbid")
    return TypeAdapter(list[kind], config=config).validate_python([state])[0]


def load_model(folder: Path) -> Model:
    """The model that `save_model` wrote, in this format or an earlier one."""
    try:
        return _load(folder)
    except InputError:
        raise
    except (FileNotFoundError, EOFError, BadZipFile, ValueError, LookupError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"The stored model is damaged ({type(error).__name__}: {cause}). "
            "Run its study again, or restore its files."
        ) from error


def _load(folder: Path) -> Model:
    stored = read_json(folder / "model.json")
    if stored["format"] > FORMAT_VERSION:
        raise InputError(
            f"This model has format {stored['format']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Afterheat."
        )
    with np.load(folder / "arrays.npz", allow_pickle=False) as arrays:

        def decode(value: Any) -> Any:
            if isinstance(value, dict) and "__array__" in value:
                return arrays[value["__array__"]]
            if isinstance(value, dict):
                return {name: decode(part) for name, part in value.items()}
            return [decode(part) for part in value] if isinstance(value, list) else value

        state = decode(stored["state"])
    return find_study(stored["study"]).load(state, stored["format"])
