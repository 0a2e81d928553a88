"""Changing a folder that may also hold a user's files, and that other processes may be changing too."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ._error import Error

_LOCK = ".flowverify.lock"
_STAGING = ".flowverify-partial-"

Replaceable = Callable[[Path], Sequence[Path]]
"""Lists the entries of a folder that are to be replaced. It raises if any holds what this product did not write."""


def is_plain_file(path: Path) -> bool:
    """This product writes no symbolic links, so a link is a user's whatever it points at."""
    return path.is_file() and not path.is_symlink()


def is_unused(folder: Path) -> bool:
    """Whether the folder is empty, apart from what this module keeps there or a killed process left."""
    return all(path.name == _LOCK or path.name.startswith(_STAGING) for path in folder.iterdir())


def only_written(entries: Iterable[Path], written: set[Path], what: str) -> list[Path]:
    """Those of `entries` that exist. Each must be one of the files in `written`, or a folder of nothing else."""
    present = [entry for entry in entries if os.path.lexists(entry)]
    for entry in present:
        for path in sorted(entry.iterdir()) if entry.is_dir() and not entry.is_symlink() else [entry]:
            if path not in written or not is_plain_file(path):
                raise refusal(path, what)
    return present


def refusal(path: Path, what: str) -> Error:
    cause = "is a symbolic link" if path.is_symlink() else f"is not {what}"
    return Error(f"{path} {cause}, so nothing was replaced; move it away, or choose another folder")


def check(folder: Path, replaceable: Replaceable) -> None:
    """Refuses a folder as `replace` would, but changes nothing. Call it before any long work."""
    if folder.is_symlink():
        raise refusal(folder, "a folder")
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not os.access(nearest, os.W_OK | os.X_OK) or not nearest.is_dir():
        raise Error(f"cannot write to {folder}: {nearest} is not a folder that this user may change")
    if nearest == folder:
        with locked(folder), _explained(folder):
            replaceable(folder)


@contextmanager
def drafting() -> Iterator[Path]:
    """An empty temporary folder, in which to write what `replace` will move."""
    with tempfile.TemporaryDirectory(prefix="flowverify-") as scratch:
        draft = Path(scratch, "draft").resolve()
        draft.mkdir()
        yield draft


def replace(folder: Path, replaceable: Replaceable, draft: Path) -> None:
    """Moves the entries of `draft` into the folder, in place of those that `replaceable` lists.

    If it fails, the folder is left as it was.
    """
    with locked(folder), _explained(folder), tempfile.TemporaryDirectory(prefix=_STAGING, dir=folder) as staging:
        # The draft may be on another file system. Once it is on this one, only renames remain.
        new = Path(shutil.move(draft, staging))
        earlier = replaceable(folder)
        old = Path(tempfile.mkdtemp(prefix=_STAGING, dir=folder))
        # A file describes the folders beside it. It goes first and comes last, so half is never taken for the whole.
        moves = [(path, old / path.name) for path in sorted(earlier, key=Path.is_dir)]
        moves += [(path, folder / path.name) for path in sorted(new.iterdir(), key=Path.is_file)]
        try:
            _rename_all_or_none(moves)
        except BaseException:
            with suppress(OSError):
                old.rmdir()  # It stays if anything could not be moved back.
            raise
        shutil.rmtree(old)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder if need be, and waits until no other thread or process is working in it."""
    with _explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = _acquire(folder / _LOCK)
    try:
        yield
    finally:
        (folder / _LOCK).unlink(missing_ok=True)
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # Closing would not release it while a forked child has a copy.
        os.close(descriptor)


def _acquire(lock: Path) -> int:
    """Locks a file and not the folder itself, because NFS shares only locks on files between hosts."""
    while True:
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            held = os.fstat(descriptor)
            if held.st_size > 0:
                raise refusal(lock, "a lock of flowverify's")
            if os.path.samestat(held, lock.stat()):
                return descriptor
        except FileNotFoundError:
            pass  # Each holder deletes the file, so whoever waited on it must start again with a new one.
        except BaseException:
            os.close(descriptor)
            raise
        os.close(descriptor)


def _rename_all_or_none(moves: Sequence[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.rename(source)
        raise


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(f"cannot write to {folder}: {error}") from error
