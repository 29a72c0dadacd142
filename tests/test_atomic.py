import errno
import os
import shutil
from types import SimpleNamespace

import pytest

from eigenspike.atomic import atomic_path


def fail_writing(path, error):
    with atomic_path(path) as scratch:
        scratch.write_text("half")
        raise error(scratch)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (lambda scratch: OSError(errno.ENOSPC, "No space left on device"), "the disk is full"),
        (lambda scratch: OSError("90000 requested and 512 written"), "the disk is full"),  # as NumPy reports it
        (lambda scratch: OSError(errno.EDQUOT, "Disk quota exceeded", scratch), "quota"),
        (lambda scratch: OSError(errno.EFBIG, "File too large", str(scratch)), "File too large"),
    ],
)
def test_a_failure_names_the_target_and_the_cause_and_keeps_the_old_file(tmp_path, monkeypatch, error, cause):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(OSError, match=cause) as raised:
        fail_writing(tmp_path / "a.csv", error)
    assert raised.value.filename == str(tmp_path / "a.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_another_files_failure_keeps_its_own_name(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"input\.npy"):
        fail_writing(tmp_path / "a.csv", lambda _: OSError(errno.ENOENT, "No such file", "input.npy"))


def test_a_read_only_target_is_refused_by_its_own_name(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text("old")
    monkeypatch.setattr(os, "access", lambda path, _: path.is_dir())  # since nothing is read-only to root
    with pytest.raises(PermissionError, match=r"/a\.csv: it is read-only"):
        fail_writing(tmp_path / "a.csv", AssertionError)


def test_a_name_of_the_greatest_length_is_written_with_its_ending(tmp_path):
    path = tmp_path / ("a" * 248 + ".csv.gz")
    with atomic_path(path) as scratch:
        scratch.write_text(scratch.name[-7:])
    assert path.read_text() == ".csv.gz"
