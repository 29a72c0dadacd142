"""Matrices that live elsewhere: behind a LinearOperator, on a Dask cluster, or on a PyTorch device.

Only vectors travel. Dask and PyTorch are never imported here unless the caller's matrix is one of theirs.
"""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.linalg.errors import NotSymmetricError
from eigenspike.linalg.rows import row_slices, runs
from eigenspike.linalg.stored import EntryTest, Stored
from eigenspike.linalg.survey import Survey


class Implicit(Stored):
    """A matrix known only by its products. Its entries cost a product a row, so a large one is never read."""

    readable = False

    def __init__(self, operator: Any, n: int) -> None:
        self._operator, self.n, self.dtype = operator, n, np.dtype(getattr(operator, "dtype", None))
        # With no trace to correct its quadrature, Lanczos needs n·width to be large by itself.
        self.width = int(np.clip(2 * round(10_000 / n), 2, 8))

    def __matmul__(self, block: Array, /) -> Array:
        return np.array(self._operator @ block, dtype=np.float64)

    def rows(self, start: int, stop: int) -> Array:
        return (self @ np.eye(self.n, stop - start, -start)).T

    def entries(self, rows: Indices, columns: Indices) -> Array:
        raise TypeError("An operator's entries cannot be read one by one.")

    def survey(self, probe: Array) -> Survey:
        """Estimates from a few products, which also show whether xᵀYy equals yᵀYx."""
        probes = np.column_stack([probe, np.random.default_rng(0).choice([-1.0, 1.0], (self.n, 3))])
        images = self @ probes
        squares = np.mean(images[:, 1:] ** 2, axis=1)
        forms = probes.T @ images
        if np.abs(forms - forms.T).max() > 1e-5 * np.sqrt(squares.sum()):
            raise NotSymmetricError(
                "The operator is not symmetric: xᵀ(Yy) and yᵀ(Yx) differ for random x and y. Pass (Y + Y.T) / 2."
            )
        return Survey(images[:, 0], images[:, 0], squares, float(np.sqrt(squares.max())), self, exact=False)


class Distributed(Stored):
    """A Dask array. With a cluster its blocks stay on the workers, and a lost one is rebuilt from its graph."""

    width, threaded = 8, True

    def __init__(self, array: Any) -> None:
        array = unmasked(array)
        self.n, self.dtype = array.shape[0], array.dtype
        self._array = array.persist() if _has_cluster() else array

    def __matmul__(self, block: Array, /) -> Array:
        vectors = np.asarray(block.reshape(self.n, -1).T, np.result_type(self.dtype, np.float32), order="C")
        images = np.zeros(vectors.shape)
        for (rows, _), image in self._each_tile(_tile_product, lambda rows, columns: (vectors[:, columns],)):
            images[:, rows] += image
        return images.T.reshape(block.shape)

    def _each_tile(
        self, work: Callable[..., Any], arguments: Callable[[slice, slice], tuple[Any, ...]]
    ) -> Iterator[tuple[tuple[slice, slice], Any]]:
        """One task for each block, with no further layers for the scheduler to go through."""
        import dask
        from dask.array.core import slices_from_chunks

        places, tiles = slices_from_chunks(self._array.chunks), self._array.to_delayed().ravel()
        task = dask.delayed(work, pure=False)
        results = dask.compute(*(task(tile, *arguments(*place)) for tile, place in zip(tiles, places, strict=True)))
        return zip(places, results, strict=True)

    def runs(self, parts: list[slice]) -> Array:
        return np.array(self._array[np.r_[tuple(parts)]].compute(), dtype=np.float64)

    def rows(self, start: int, stop: int) -> Array:
        return np.array(self._array[start:stop].compute(), dtype=np.float64)

    def entries(self, rows: Indices, columns: Indices) -> Array:
        return np.asarray(self._array.vindex[rows, columns].compute(), dtype=np.float64)

    def everywhere(self, holds: EntryTest) -> bool:
        verdicts = self._array.map_blocks(lambda block: np.full((1, 1), holds(block, block.dtype)), dtype=bool)
        return bool(verdicts.compute().all())

    def survey(self, probe: Array) -> Survey:
        image, transposed, squares = np.zeros((3, self.n))
        largest = 0.0
        for (rows, columns), found in self._each_tile(
            _tile_survey, lambda rows, columns: (probe[rows], probe[columns], rows.start - columns.start)
        ):
            image[rows] += found[0]
            transposed[columns] += found[1]
            squares[rows] += found[2]
            largest = max(largest, found[3])
        return Survey(image, transposed, squares, largest, self)


def _tile_product(tile: Any, vectors: Any) -> Any:
    return vectors @ np.asarray(tile).T


def _tile_survey(tile: Any, down: Array, across: Array, offset: int) -> tuple[Array, Array, Array, float]:
    """A block's part of a survey, a few rows at a time. Its row i meets the diagonal in column i + offset."""
    image, transposed, squares, largest = np.empty(len(down)), np.zeros(len(across)), np.empty(len(down)), 0.0
    step = max(2**16 // max(len(across), 1), 1)
    with np.errstate(all="ignore"):
        for part in runs(len(down), step):
            block = np.array(tile[part], dtype=np.float64)
            image[part], squares[part] = block @ across, np.vecdot(block, block)
            transposed += down[part] @ block
            first = part.start + offset
            np.fill_diagonal(block[max(-first, 0) :, max(first, 0) :], 0)
            largest = max(largest, block.max(initial=0), -block.min(initial=0))
    return image, transposed, squares, float(largest)


class OnDevice(Stored):
    """A dense PyTorch tensor, which stays on its device."""

    width, threaded = 8, True

    def __init__(self, tensor: Any) -> None:
        import torch

        self._tensor, self.n = tensor.detach(), len(tensor)
        self._real = torch.float64 if tensor.dtype == torch.float64 else torch.float32
        self.dtype = np.dtype({torch.float64: "f8", torch.float16: "f2"}.get(tensor.dtype, "f4"))
        self.epsilon = torch.finfo(tensor.dtype).eps if tensor.is_floating_point() else 0.0

    def __matmul__(self, block: Array, /) -> Array:
        if self._tensor.dtype == self._real:  # BLAS is quicker with the vectors on the left.
            return _product(self._send(block.T), self._tensor).T
        vectors = self._send(block)
        return np.concatenate([_product(self._part(part), vectors) for part in self._slices()])

    def rows(self, start: int, stop: int) -> Array:
        return _fetch(self._part(slice(start, stop)))

    def entries(self, rows: Indices, columns: Indices) -> Array:
        return _fetch(self._tensor[rows, columns].to(self._real))

    def survey(self, probe: Array) -> Survey:
        vector, images, transposed, squares, largest = self._send(probe), [], np.zeros(self.n), [], 0.0
        for part in self._slices():
            block = self._part(part)
            images.append(_product(block, vector))
            transposed += _product(vector[part], block)
            sizes = block.abs()
            unit = float(sizes.max()) or 1.0  # Squares of float32 entries may underflow or overflow.
            squares.append(_fetch((sizes / unit).square().sum(dim=1)) * unit**2)
            sizes[:, part].fill_diagonal_(0)
            largest = max(largest, float(sizes.max()))
        return Survey(np.concatenate(images), transposed, np.concatenate(squares), largest, self)

    def _slices(self) -> list[slice]:
        return row_slices(self.n, entries=2**24)

    def _part(self, rows: slice) -> Any:
        return self._tensor[rows].to(self._real)

    def _send(self, block: Array) -> Any:
        return self._tensor.new_tensor(np.ascontiguousarray(block), dtype=self._real)


def holding_nan(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type in which masked entries can become NaN. A float keeps its own, which tells its precision."""
    return dtype if dtype.kind == "f" else np.result_type(dtype, np.float32)


def unmasked(array: Any) -> Any:
    """A Dask array with NaN for its masked entries.

    Dask may not know which blocks are masked, so floats are always filled, which costs nothing where there is no mask.
    Integers must change their type, and are only filled if Dask or their first block says that they are masked.
    """
    import dask.array as da

    corner = array[(slice(1),) * array.ndim]
    if array.dtype.kind == "f" or np.ma.isMaskedArray(array._meta) or np.ma.isMaskedArray(corner.compute()):
        return da.ma.filled(array.astype(holding_nan(array.dtype)), np.nan)
    return array


def _product(left: Any, right: Any) -> Array:
    """In the tensors' own type, which the caller's `torch.autocast` would halve."""
    import torch

    device = left.device.type
    with torch.autocast(device, enabled=False) if torch.amp.is_autocast_available(device) else nullcontext():
        return _fetch(left @ right)


def _fetch(tensor: Any) -> Array:
    return np.array(tensor.cpu().numpy(), dtype=np.float64)


def _has_cluster() -> bool:
    """Whether Dask computes on a cluster. Without one, keeping the blocks would pull them all into this process."""
    from dask.base import get_scheduler

    return hasattr(getattr(get_scheduler(), "__self__", None), "scheduler_info")
