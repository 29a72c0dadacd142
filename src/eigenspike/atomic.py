"""Writing a file so that a reader sees the old one or the new one, never a part."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_FULL = "the disk is full. Free some space, or choose another path"
_CAUSES = {
    errno.ENOSPC: _FULL,
    errno.EDQUOT: "your disk quota is used up. Free some space, or choose another path",
    errno.EACCES: "its folder is read-only. Choose another path",
}


def require_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that `atomic_path` could not write, so that no work is spent first."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: its folder does not exist. Create it, or choose another path.")
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {path}: it is a folder or a device. Give a file name.")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: {_CAUSES[errno.EACCES]}.")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"Cannot write {path}: it is read-only. Make it writable, or choose another path.")


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same ending, which replaces `path` if the block ends well.

    A failure to write is reported under the name `path`, with its cause.
    """
    require_writable(path)
    target = Path(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}{''.join(Path(path).suffixes[-2:])[-20:]}")
    try:
        if target.exists():
            scratch.touch()
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        if error.filename and str(scratch) not in (str(error.filename), str(error.filename2)):
            raise
        # NumPy reports a short write with no number.
        code = error.errno or (errno.ENOSPC if shutil.disk_usage(target.parent).free < 2**20 else errno.EIO)
        cause = _CAUSES.get(code) or error.strerror or str(error)
        raise OSError(code, f"not written, as {cause}" if code in _CAUSES else cause, os.fspath(path)) from error
    finally:
        with suppress(OSError):
            scratch.unlink()
