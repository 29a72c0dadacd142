"""What makes two sweeps the same sweep, in any process and on any day."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from hashlib import sha256
from numbers import Real
from typing import Any

import numpy as np

from eigenspike.laws import Law
from eigenspike.priors import Prior


def digest(value: Any) -> str:
    """Sixteen hexadecimal digits that depend on a value's content alone."""
    return sha256(repr(_content(value)).encode()).hexdigest()[:16]


def _content(value: Any) -> Any:
    """A tabulated law or prior is known by its table, and a denoiser by its values, so that an edit is noticed."""
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, str) or value is None:
        return value and str(value)
    if is_dataclass(value):
        return type(value).__name__, [_content(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, Law):
        return type(value).__name__, _content(value.quadrature())
    if isinstance(value, Prior):
        mixture = value.mixture
        return type(value).__name__, _content([mixture.masses, mixture.means, mixture.variances])
    if isinstance(value, Mapping):
        return [(key, _content(item)) for key, item in value.items()]
    if callable(value):
        return _content(value(np.linspace(-8, 8, 64)))
    return [_content(item) for item in value] if np.iterable(value) else repr(value)
