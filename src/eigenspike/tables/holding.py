"""The form in which a table is held while it is worked on."""

from eigenspike.limits import memory_allowed
from eigenspike.tables.sources import Coding, Source, SparseSource
from eigenspike.tables.stores import Copied, Store, Streamed


def hold(source: Source, coding: Coding, gaps: float, packing: type | None) -> Store:
    """A large table is packed into that type if there is one, and if it takes at most half of the memory allowed.

    `gaps` is about how many entries are missing.
    """
    if isinstance(source, SparseSource):
        from eigenspike.tables.sparse import Sparse

        return Sparse(source, coding)
    if source.is_small:
        return Copied(source, coding)
    entries = float(source.shape[0]) * source.shape[1]
    if packing is None or entries * packing().itemsize + 9 * gaps > memory_allowed() / 2:
        return Streamed(source, coding, bool(gaps))
    from eigenspike.tables.packed import Packed

    return Packed(source, coding, packing, bool(gaps))
