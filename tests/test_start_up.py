"""What the package loads and writes, seen from a fresh interpreter."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import eigenspike

HEAVY = "{'numba', 'pandas', 'matplotlib', 'sklearn', 'dask', 'torch', 'scipy.stats', 'scipy.optimize'}"
DENOISE = """
import sys, numpy as np, eigenspike as es
noise = np.random.default_rng(0).standard_normal(({n}, {n}))
assert es.denoise((noise + noise.T) / (2 * {n}) ** 0.5 + 4 / {n}, refine={refine}).rank == 1
"""


def run(code, **environment):
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_the_command_line_loads_no_numerical_library():
    assert run("import sys, eigenspike.cli; print('numpy' in sys.modules)") == "False"


def test_a_small_matrix_loads_nothing_heavy():
    assert run(DENOISE.format(n=200, refine=True) + f"print({HEAVY} & set(sys.modules))") == "set()"


def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    package = shutil.copytree(
        Path(eigenspike.__file__).parent, tmp_path / "eigenspike", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in the way stops even root from making the cache folders.
    blocked = package / "linalg" / "__pycache__"
    blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    used = run(DENOISE.format(n=1501, refine=False) + "print(es.__file__)", PYTHONPATH=str(tmp_path), **homes)
    assert Path(used).parent == package
    assert not list(tmp_path.rglob("*.nbi"))
