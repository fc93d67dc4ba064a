"""Typed blocks of settings, and the messages for those that are wrong."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from afterheat.core.errors import InputError, did_you_mean


class Section(BaseModel):
    """A block of settings: a pydantic model that refuses unknown keys.

    A built-in study's defaults stand in `params.yaml`. Another package's stand in its class.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


S = TypeVar("S", bound=Section)


def checked(kind: type[S], block: Any, name: str = "", defaults: Any = None) -> S:
    """A block as its class, or an InputError that names the first setting at fault."""
    try:
        return TypeAdapter(kind).validate_python(block)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        key = ".".join(str(part) for part in (name, *fault["loc"]) if part != "")
        if fault["type"] == "extra_forbidden":
            known = defaults or {name: block}
            fields = dict.fromkeys(kind.model_fields) | known.get(name, {})
            raise unknown_setting(key, known | {name: fields}) from None
        given = "" if isinstance(fault["input"], dict) else f" (got {fault['input']!r})"
        cause = fault["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(f"Setting {key}: {cause}{given}.") from None


def flatten(block: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys and their values."""
    for key, value in block.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def unknown_setting(key: str, defaults: Mapping[str, Any]) -> InputError:
    known = [name for name, _ in flatten(defaults) if name != key]
    tails = [name for name in known if name.endswith(f".{key.rpartition('.')[2]}")]
    return InputError(
        f"There is no setting {key}.{did_you_mean(key, tails or [*known, *defaults])}"
    )
