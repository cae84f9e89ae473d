"""Writes files atomically, so that a failure leaves the old file whole. Permissions are kept."""

import contextlib
import gzip
import os
import shutil
import stat
from functools import partial
from pathlib import Path

from skewjoin.errors import UsageError
from skewjoin.signals import unwinding

UNSUPPORTED_SUFFIXES = (".bz2", ".lz4", ".xz", ".zip", ".zst")


def check_writable(path: Path) -> None:
    """Refuses a suffix that implies a compression other than gzip, and a read-only file."""
    if path.suffix.lower() in UNSUPPORTED_SUFFIXES:
        raise UsageError(f"cannot write {path}: the only compression is gzip, as .gz")
    # Renaming over a read-only file would succeed, so the permission is checked here.
    if path.exists() and not os.access(path, os.W_OK):
        raise UsageError(f"cannot write {path}: it is read-only")


def _copy_permissions(old: Path, new: Path) -> None:
    """Gives `new` the owner, group and mode of `old`, as far as the file system allows.

    The steps are ordered so that a refusal leaves `new` more private than `old`, never less.
    """
    status = old.stat()
    with contextlib.suppress(OSError):  # Only root may give a file away.
        os.chown(new, status.st_uid, -1)
    with contextlib.suppress(OSError):
        # Group permissions are copied only after the chown, so that no other group gets them.
        new.chmod(status.st_mode & (stat.S_IRWXU | stat.S_IRWXO))
        os.chown(new, -1, status.st_gid)
        shutil.copystat(old, new)  # This includes the access control list.


def _replace(target: Path, content: bytes) -> None:
    """Writes a temporary file beside `target`, and renames it over `target`."""
    temporary = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    replacing = target.exists()
    opener = partial(os.open, mode=0o600 if replacing else 0o666)
    try:
        with open(temporary, "wb", opener=opener) as file:
            if replacing:
                _copy_permissions(target, temporary)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Writes or replaces the file, gzipping the content if the name ends in .gz.

    For a name that the user did not choose, use `outputs.write_outputs`, which replaces only files
    that skewjoin wrote.
    """
    check_writable(path)
    data = content.encode() if isinstance(content, str) else content
    if path.suffix.lower() == ".gz":
        data = gzip.compress(data, mtime=0)
    try:
        with unwinding():
            _replace(path.resolve(), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def output_folder(path: Path, flag: str) -> Path:
    """Creates the folder that `flag` names, so that a bad path is refused before any work."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"{flag}: cannot create {path}: {error.strerror}") from error
    if not os.access(path, os.W_OK | os.X_OK):
        raise UsageError(f"{flag}: cannot write to {path}")
    return path
