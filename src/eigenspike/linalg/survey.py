"""What one pass over a matrix's entries tells."""

from dataclasses import dataclass

from eigenspike.arrays import Array
from eigenspike.linalg.operator import Operator


@dataclass(frozen=True, eq=False)
class Survey:
    """Enough to check the matrix, to tell it from any other, and to multiply by it quickly."""

    image: Array  # Y·probe
    transposed_image: Array  # Yᵀ·probe
    row_squares: Array  # Σⱼ Yᵢⱼ²
    largest: float  # magnitude, off the diagonal
    quick: Operator  # the matrix, in the form that multiplies fastest
    quick_error: float = 0.0  # an estimate of ‖quick − Y‖
    exact: bool = True  # False if the squares and the largest entry are only estimates
