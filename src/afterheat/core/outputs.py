"""Folders that Afterheat writes to. It replaces only the files that it made.

A hidden manifest in each folder lists those files with their hashes. Files are replaced one by one,
each by a rename, so a crash never leaves one missing or half written. While that goes on the
manifest holds both the old and the new hashes, which shows that the folder is not whole.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from afterheat.core.errors import InputError
from afterheat.core.files import file_md5, not_read, replacing, write_json

MANIFEST = ".afterheat.json"

Hashes = dict[str, list[str]]


@dataclass(frozen=True)
class OutputFolder:
    """A folder of results.

    Parameters
    ----------
    names : file names
        If given, only these are written, and the folder may be one of the user's own. Otherwise
        the folder must be new or Afterheat's, and earlier files that are not written again go.
    unlisted : function of the folder
        The files that are Afterheat's if there is no manifest: releases up to 0.2 wrote none.
    """

    path: Path
    names: tuple[str, ...] = ()
    unlisted: Callable[[Path], Iterable[Path]] = lambda _: ()

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Wrap the work in this: it refuses a folder that is not ours, and any input inside it."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file, not a folder. Move it, or use another name.")
        listed = self._listed()
        if not self.names and (self.path.is_symlink() or (not listed and any(self.path.glob("*")))):
            raise InputError(
                f"{self.path} was not made by Afterheat, which will not write there. "
                "Move it, or use another name."
            )
        self._check(self.names or listed, listed)
        with not_read(*(self.path / name for name in self.names or listed)):
            yield

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """An empty folder to fill. Its files move in when the block ends without an error."""
        home = self.path if self.names else self.path.parent
        home.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            fresh = Path(stack.enter_context(tempfile.TemporaryDirectory("", ".partial-", home)))
            yield fresh
            if not self.names:
                stack.enter_context(FileLock(home / ".replacing.lock"))
            self._move_in(fresh)

    def refuse_additions(self) -> None:
        """Refuse a folder that holds anything but Afterheat's own files."""
        present = _hashes(self.path, self.path.rglob("*"))
        self._check(present.keys() - {MANIFEST}, self._listed())

    def copy_to(self, target: Path) -> None:
        """Copy the files that Afterheat made, or refuse if they are not as it left them."""
        for name, hashes in self._listed().items():
            if not (self.path / name).is_file() or hashes != [file_md5(self.path / name)]:
                raise InputError(
                    f"{self.path / name} is not as Afterheat wrote it. Delete {self.path}, and "
                    "run the study again."
                )
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.path / name, target / name)

    def _move_in(self, fresh: Path) -> None:
        old, new = self._listed(), _hashes(fresh, fresh.rglob("*"))
        self._check(new, old)
        self._list({name: sorted({*old.get(name, []), *new.get(name, [])}) for name in old | new})
        for name in new:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (fresh / name).replace(self.path / name)
        stale = [] if self.names else [name for name in old if name not in new]
        for name in stale:
            if self._is_ours(name, old):
                (self.path / name).unlink()
                with suppress(OSError):
                    (self.path / name).parent.rmdir()
        self._list({name: hashes for name, hashes in (old | new).items() if name not in stale})

    def _check(self, names: Iterable[str], listed: Hashes) -> None:
        present = [name for name in names if (self.path / name).exists()]
        if foreign := [name for name in present if not self._is_ours(name, listed)]:
            raise InputError(
                f"{self.path} holds {', '.join(foreign)}, which Afterheat did not make or which "
                "changed since. Move that away, or use another name or folder."
            )

    def _is_ours(self, name: str, listed: Hashes) -> bool:
        path = self.path / name
        return path.is_file() and file_md5(path) in listed.get(name, [])

    def _listed(self) -> Hashes:
        try:
            listed = TypeAdapter(Hashes).validate_json((self.path / MANIFEST).read_bytes())
        except (FileNotFoundError, ValidationError):
            listed = _hashes(self.path, self.unlisted(self.path))
        root = self.path.resolve()
        return {n: h for n, h in listed.items() if (root / n).parent.resolve().is_relative_to(root)}

    def _list(self, hashes: Hashes) -> None:
        with replacing(self.path / MANIFEST) as fresh:
            write_json(fresh, dict(sorted(hashes.items())))


def _hashes(folder: Path, paths: Iterable[Path]) -> Hashes:
    return {p.relative_to(folder).as_posix(): [file_md5(p)] for p in sorted(paths) if p.is_file()}
