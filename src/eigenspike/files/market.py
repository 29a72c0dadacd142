"""Matrix Market files."""

from pathlib import Path

from scipy.io import mminfo, mmread

from eigenspike.denoising.records import Labelled
from eigenspike.files.options import Options
from eigenspike.files.sources import SMALLER, require_shape
from eigenspike.limits import require_memory


def read_mtx(path: Path, options: Options) -> Labelled:
    rows, columns, entries, storage, _, _ = mminfo(path)
    require_shape((rows, columns))
    size = 8 * rows * columns if storage == "array" else 16 * entries
    require_memory(size, f"the {rows:,} × {columns:,} matrix in its header", SMALLER)
    return Labelled(mmread(path, spmatrix=False))
