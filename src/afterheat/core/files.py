"""Content hashes, and writes that a crash cannot leave half done."""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from afterheat.core.errors import InputError

_outputs: ContextVar[tuple[Path, ...]] = ContextVar("outputs", default=())


def existing_file(path: Path | str) -> Path:
    """The path of an input, or an InputError if no file is there or an output would replace it."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    for output in _outputs.get():
        if output.exists() and output.samefile(path):
            raise InputError(f"Writing {output} would overwrite an input. Choose another name.")
    return path


@contextmanager
def not_read(*outputs: Path) -> Iterator[None]:
    """Declare files that the work inside will write, so that none is accepted as an input."""
    token = _outputs.set((*_outputs.get(), *outputs))
    try:
        yield
    finally:
        _outputs.reset(token)


def file_md5(path: Path) -> str:
    """A file's hash, as `dvc.lock` records it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, _md5).hexdigest()


def folder_md5(folder: Path, pattern: str = "*") -> str:
    """The hash of a folder's files, as `dvc.lock` records it."""
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob(pattern) if p.is_file()}
    listing = [
        {"md5": file_md5(files[name]), "relpath": name}
        for name in sorted(files)
        if "__pycache__" not in name
    ]
    return f"{json_md5(listing)}.dir"


def json_md5(value: Any) -> str:
    """The hash of anything that JSON can spell."""
    return _md5(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def _md5(content: bytes = b"") -> Any:
    return hashlib.md5(content, usedforsecurity=False)


def write_json(path: Path, value: Any) -> None:
    """Write JSON, NumPy's scalars and arrays included."""
    text = json.dumps(value, indent=1, default=lambda v: getattr(v, "tolist", v.__str__)())
    path.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to make a file at, which takes `target`'s place only once it is whole."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
        fresh = Path(scratch) / target.name
        yield fresh
        fresh.replace(target)
