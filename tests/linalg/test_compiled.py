import errno

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from eigenspike.linalg.compiled import kernel


def doubled(x):
    return 2 * x


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def test_a_kernel_is_cached_and_a_spoilt_cache_is_passed_over(tmp_path):
    first, second = kernel(doubled), kernel(doubled)
    assert (first(1), second(2), len(second.stats.cache_hits)) == (2, 4, 1)
    next(tmp_path.rglob("*.nbi")).write_bytes(b"")
    assert kernel(doubled)(3) == 6


def test_a_kernel_runs_when_its_cache_cannot_be_written(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert kernel(doubled)(3) == 6
