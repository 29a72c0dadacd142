"""Random models, and dense experiments on them in plain NumPy, from the formulas as printed.

The library is used only to state each case's models. No draw, transform, estimator or score comes from it.
"""

from dataclasses import dataclass, field

import numpy as np
from message_passing import equation_17, equation_18
from scipy.optimize import brentq

import eigenspike as es

# Values and chances. The normal prior has none.
PRIORS = {
    "normal": None,
    "signs": ([-1, 1], [0.5, 0.5]),
    "sparse": ([-1, 0, 1], [0.15, 0.7, 0.15]),
    "skewed": ([-1, 2], [2 / 3, 1 / 3]),
    "positive": ([0, 1], [0.5, 0.5]),
}
GAUSSIAN = [(1.0, 0.0, 2.0)]


@dataclass
class Case:
    """A law is a list of semicircles, each as its weight, centre and radius; one of radius 0 is an atom."""

    method: str
    powers: list
    priors: list  # a name for each component; for a table, a list of those for each side
    bands: list | None  # None is white noise in a table
    assumed_powers: list
    assumed_priors: list
    assumed_bands: list | None
    ratio: float | None = None
    options: dict = field(default_factory=dict)

    def models(self):
        sides = (self.powers, self.priors, self.bands), (self.assumed_powers, self.assumed_priors, self.assumed_bands)
        if self.ratio is None:
            return [es.Model(powers, 1, _law(bands), _priors(priors)) for powers, priors, bands in sides]
        return [es.TableModel(w, self.ratio, 1, bands and _law(bands), *map(_priors, p)) for w, p, bands in sides]


def _law(bands):
    parts = [es.laws.Semicircle(centre, radius**2 / 4) if radius else centre for _, centre, radius in bands]
    return parts[0] if len(parts) == 1 else es.laws.Mixture(parts, [band[0] for band in bands])


def _priors(names):
    return [es.priors.Discrete(*PRIORS[name]) if PRIORS[name] else es.priors.Spherical() for name in names]


def random_case(kind, rng):
    """Strengths stay clear of the thresholds, where a dense n is too small for any limit."""
    rank = int(rng.integers(1, 3))
    powers = sorted(rng.uniform(1.8, 2.2) * np.array([1.0, 1.45][:rank]), reverse=True)
    share, radii = rng.uniform(0.3, 0.7), rng.uniform(0.3, 0.6, 2) * [rng.random() < 0.7, 1]
    gapped = [(share, -1.0, radii[0]), (1 - share, 0.8, radii[1])]
    wrong = sorted(rng.uniform(1.5, 3, rng.integers(1, rank + 1)), reverse=True)

    def names(count, *choices):
        return rng.choice(choices, count).tolist()

    if kind == "components with a mean":
        powers, priors = sorted(rng.uniform(3, 5, 2), reverse=True), ["positive"] * 2
        return Case("spectral", powers, priors, gapped, powers, priors, gapped)
    if kind == "OAMP":
        priors, powers = names(rank, "signs", "sparse"), [power / 2 for power in powers]
        gapped[0] = share, -1.0, 0.5  # beside an atom the error is zero, which would test little
        return Case("oamp", powers, priors, gapped, powers, priors, gapped)
    if kind == "Bayes limit":
        priors = names(rank, "signs", "sparse", "skewed")
        return Case("bayes", powers, priors, GAUSSIAN, powers, priors, GAUSSIAN)
    if kind == "AMP, informed":
        priors, wrong = names(2, *PRIORS), [3, 2, 1.5][: rng.integers(1, 4)]
        assumed = names(len(wrong), "normal", "signs", "sparse", "skewed"), [gapped, GAUSSIAN][rng.integers(2)]
        return Case("amp", [2.6, 1.9], priors, gapped, wrong, *assumed, options={"start": 0.6, "iterations": 3})
    if kind == "AMP, tied":
        priors, bands = names(1, "signs", "sparse") * 2, [gapped, GAUSSIAN][rng.integers(2)]
        options = {"iterations": int(rng.integers(1, 4))}
        return Case("amp", [2.6, 2.6], priors, bands, [2.6, 2.6], priors, GAUSSIAN, options=options)
    ratio = float(rng.choice([0.4, 0.8, 1.5]))
    coloured = [(share, 0.4, 0.3), (1 - share, 1.6, 0.5)]
    if ratio > 1:
        coloured = [(1 - 1 / ratio, 0.0, 0.0), *[(weight / ratio, *band) for weight, *band in coloured]]
    bands, plain = [coloured, None][rng.integers(2)], [["normal"] * len(wrong)] * 2
    priors = [names(rank, "normal", "signs", "sparse") for _ in range(2)]
    if kind == "table, spectral":
        priors = [["positive"] * rank, priors[1]] if rng.random() < 0.3 else priors
        powers = [1.5 * power for power in powers]
        return Case("spectral", powers, priors, bands, wrong, plain, [coloured, None][rng.integers(2)], ratio)
    if kind == "table, Bayes":
        return Case("bayes", powers, priors, bands, wrong[:1], [["normal"]] * 2, None, ratio)
    assumed = priors if kind == "table, Bayes limit" else [names(rank, "normal", "signs", "sparse") for _ in range(2)]
    if kind == "table, Bayes limit":
        priors[0][0] = "signs"
        return Case("bayes", powers, priors, None, powers, priors, None, ratio)
    assert kind == "table, AMP"
    return Case("amp", powers, priors, None, powers, assumed, None, ratio, {"start": 0.6, "iterations": 3})


KINDS = [
    *["components with a mean", "OAMP", "Bayes limit", "AMP, informed", "AMP, tied"],
    *["table, spectral", "table, Bayes", "table, Bayes limit", "table, AMP"],
]


def dense_error(case, n, rng):
    """‖X − X̂‖² on one dense draw with n rows."""
    if case.ratio is None:
        vectors = _components(case.priors, n, rng)
        signal = vectors.T * case.powers @ vectors / n
        return np.sum((signal - _symmetric(case, signal + _noise(case.bands, n, rng), vectors, rng)) ** 2)
    shape = n, round(case.ratio * n)
    left, right = (_components(names, size, rng) for names, size in zip(case.priors, shape, strict=True))
    signal = left.T * case.powers @ right / np.sqrt(np.prod(shape))
    if case.bands is None:
        noise = rng.normal(size=shape) / np.sqrt(n)
    else:
        values = np.sqrt(_eigenvalues(case.bands[case.ratio > 1 :], min(shape), rng))
        noise = _haar(shape[0], min(shape), rng) * values @ _haar(shape[1], min(shape), rng).T
    return np.sum((signal - _table(case, signal + noise, right, rng)) ** 2)


def _atoms(name):
    values, chances = map(np.array, PRIORS[name])
    return values / np.sqrt(chances @ values**2), chances


def _components(names, n, rng):
    rows = [rng.choice(_atoms(name)[0], n, p=_atoms(name)[1]) if PRIORS[name] else rng.normal(size=n) for name in names]
    return np.array(rows)


def _haar(n, count, rng):
    frame, triangle = np.linalg.qr(rng.normal(size=(n, count)))
    return frame * np.sign(triangle.diagonal())


def _eigenvalues(bands, n, rng):
    weights, centres, radii = np.transpose(bands)
    parts = rng.choice(len(bands), n, p=weights / weights.sum())
    return centres[parts] + radii[parts] * (2 * rng.beta(1.5, 1.5, n) - 1)


def _noise(bands, n, rng):
    if bands is GAUSSIAN:
        entries = rng.normal(size=(n, n))
        return (entries + entries.T) / np.sqrt(2 * n)
    basis = _haar(n, n, rng)
    return basis * _eigenvalues(bands, n, rng) @ basis.T


def _hilbert(bands, z):
    z = z + 1e-12j
    return sum(2 * w / (z - c + np.sqrt(z - c - r) * np.sqrt(z - c + r)) for w, c, r in bands)


def _nodes(bands):
    """Gauss-Chebyshev nodes and masses."""
    angles = np.arange(1, 400) * np.pi / 400
    nodes, masses = zip(*[(c + r * np.cos(angles), w * np.sin(angles) ** 2 / 200) for w, c, r in bands], strict=True)
    return np.concatenate(nodes), np.concatenate(masses)


def _slope(function, x):
    return (function(x + 1e-5) - function(x - 1e-5)) / 2e-5


def _denoise(name, y, mu, variance):
    """E[X | μX + σN = y], and its mean derivative."""
    if not PRIORS[name]:
        return mu / (mu**2 + variance) * y, mu / (mu**2 + variance)
    values, chances = _atoms(name)
    scores = np.log(chances) - (y[:, None] - mu * values) ** 2 / (2 * variance)
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares @ values, mu / variance * np.mean(shares @ values**2 - (shares @ values) ** 2)


def _step(names, observed, covariance):
    """Clear each row of those above it, read its channel from its size, and denoise. Also the Jacobian."""
    factor = np.linalg.cholesky(observed @ observed.T + 1e-12 * np.eye(len(names)))
    mixing = np.linalg.inv(factor / factor.diagonal())
    variances = np.maximum(np.diag(mixing @ covariance @ mixing.T), 1e-12)
    rows, slopes = zip(
        *(
            _denoise(name, y, np.sqrt(max(np.mean(y**2) - variance, 0)), variance)
            for name, y, variance in zip(names, mixing @ observed, variances, strict=True)
        ),
        strict=True,
    )
    return np.array(rows), np.diag(slopes) @ mixing


def _start(vectors, count, cosine, rng):
    """A row beyond the true rank starts at noise."""
    start = rng.normal(size=(count, vectors.shape[1]))
    known = min(count, len(vectors))
    start[:known] = cosine * vectors[:known] + np.sqrt(1 - cosine**2) * start[:known]
    return start / np.sqrt(np.mean(start**2, axis=1, keepdims=True))


def _symmetric(case, matrix, vectors, rng):
    n, k, powers = len(matrix), len(case.assumed_powers), np.array(case.assumed_powers)
    if case.method == "bayes":  # AMP that starts at the signal ends at the Bayes limit, outside the spinodal range
        rows = _gaussian_amp(case.priors, matrix, _start(vectors, k, 0.9, rng), 0, 25)
        return rows.T * powers @ rows / n
    if "start" in case.options:
        rows = _amp(case, matrix, _start(vectors, k, case.options["start"], rng))
        return rows.T * powers @ rows / n
    values, basis = np.linalg.eigh(matrix)
    top, leading = values[::-1][:k], basis.T[::-1][:k]
    if case.method == "amp":
        start, past = np.sqrt(n) * leading, (top - np.sqrt(top**2 - 4)) / 2
        rows = _gaussian_amp(case.assumed_priors, matrix, start, past[:, None] * start, case.options["iterations"])
    elif case.method == "oamp":
        rows = np.array([_oamp(case, place, values, basis, vectors[place], rng) for place in range(k)])
    else:
        gram = np.where(np.eye(k), 1, np.prod(_atoms("positive"), axis=0).sum() ** 2)
        above = max(centre + radius for _, centre, radius in case.bands) + 1e-4, 100
        strengths = np.sort(np.linalg.eigvals(gram * powers))[::-1]
        return leading.T * [theta * _outlier(case.bands, theta, above)[1] for theta in strengths] @ leading
    return rows.T * powers @ rows / n


def _outlier(bands, strength, ends):
    """The root of θH = 1 between these ends, and its overlap."""
    gamma = brentq(lambda x: _hilbert(bands, x).real - 1 / strength, *ends)
    return gamma, -1 / (strength**2 * _slope(lambda x: _hilbert(bands, x).real, gamma))


def _gaussian_amp(names, matrix, rows, echo, iterations):
    for _ in range(iterations):
        following, jacobian = _step(names, rows @ matrix - echo, rows @ rows.T / len(matrix))
        rows, echo = following, jacobian @ rows
    return rows


def _free_cumulants(bands, order):
    """From M(z) = 1 + Σ κₛ(zM)ˢ, for the moments' series M."""
    nodes, masses = _nodes(bands)
    moments, cumulants = nodes ** np.arange(order + 1)[:, None] @ masses, []
    for s in range(1, order + 1):
        lower = [kappa * np.polynomial.polynomial.polypow(moments, j)[s - j] for j, kappa in enumerate(cumulants, 1)]
        cumulants.append(moments[s] - sum(lower))
    return cumulants


def _amp(case, matrix, history):
    """The noise paper's (17) and (18), with a k × k block for each of their entries."""
    k, steps = len(history), case.options["iterations"]
    cumulants = [*_free_cumulants(case.assumed_bands, 2 * steps), *[0] * 2 * k * steps]
    phi = np.zeros((k, k))
    for _ in range(steps):
        observed = history[-k:] @ matrix - equation_17(cumulants, phi)[-k:] @ history
        covariance = equation_18(cumulants, phi, history @ history.T / len(matrix))[-k:, -k:]
        rows, jacobian = _step(case.assumed_priors, observed, covariance)
        history, phi = np.vstack([history, rows]), np.pad(phi, (0, k))
        phi[-k:, -2 * k : -k] = jacobian
    return rows


def _oamp(case, place, values, basis, signal, rng):
    """Dudeja, Liu and Ma's iteration, with the matrix function taken through every eigenvector.

    Its start is as clear as the outliers but independent of the noise, which is steadier at a dense n.
    """
    bands, theta, name, n = case.bands, case.powers[place], case.priors[place], len(values)
    (nodes, masses), (atoms, chances) = _nodes(bands), _atoms(name)
    bulk, dilutions = (np.abs(1 - theta * _hilbert(bands, x)) ** 2 for x in (nodes, values))
    normal, weights = np.polynomial.hermite_e.hermegauss(80)
    (_, low, low_radius), (_, high, high_radius) = bands
    ranges = (high + high_radius + 1e-4, 100), (low + low_radius + 1e-4, high - high_radius - 1e-4)
    found = [_outlier(bands, theta, ends) for ends in ranges if theta * _hilbert(bands, ends[0]).real > 1]
    outliers, overlaps = basis[:, [np.argmin(abs(values - x)) for x, _ in found]], np.array([c for _, c in found])
    s = 1 / (1 / overlaps.sum() - 1)
    y = np.sqrt(s) * signal + rng.normal(size=n)
    for _ in range(15):
        estimate, slope = _denoise(name, y, np.sqrt(s), 1)
        errors = [(x - _denoise(name, np.sqrt(s) * x + normal, np.sqrt(s), 1)[0]) ** 2 for x in atoms]
        r = min(1 / max(chances @ errors @ weights / weights.sum(), 1e-9) - s - 1, 1e3)
        mean = masses @ (1 / (bulk + r))
        y, s = basis @ ((1 / (dilutions + r) - mean) * ((estimate - slope * y) @ basis)), 1 / mean - r - 1
        # At a dense n, an outlier strays by more than the function's peak is wide, so its share is set to its limit.
        y -= outliers @ (y @ outliers)
        shares = overlaps * (1 + s) / s
        y *= np.sqrt(max(1 - shares.sum(), 0)) / np.linalg.norm(y)
        y = np.sqrt(n * (1 + s)) * (y + outliers @ (np.sqrt(shares) * np.sign(estimate @ outliers)))
    return estimate


def _table(case, table, right, rng):
    (m, n), k, powers, c = table.shape, len(case.assumed_powers), np.array(case.assumed_powers), case.ratio
    if case.method == "spectral":
        left, _, right = np.linalg.svd(table, full_matrices=False)
        return left[:, :k] * [theta * _table_overlap(case.assumed_bands, c, theta) for theta in powers] @ right[:k]
    if case.assumed_priors == [["normal"]] * 2 and case.method == "bayes":
        return powers[0] * _gibbs(table, m * powers[0], rng)
    cosine, steps = (0.9, 25) if case.method == "bayes" else case.options.values()
    u, v, jacobian = np.zeros((k, m)), _start(right, k, cosine, rng), np.zeros((k, k))
    for _ in range(steps):
        u, jacobian = _step(case.assumed_priors[0], v @ table.T - c * jacobian @ u, v @ v.T / m)
        v, jacobian = _step(case.assumed_priors[1], u @ table - jacobian @ v, u @ u.T / m)
    return u.T * powers @ v / np.sqrt(m * n)


def _table_overlap(bands, c, theta):
    """√(CᵤCᵥ), by the closed form in white noise and otherwise from D = xHH̃."""
    if bands is None:
        return max(1 - c / theta**4, 0) / np.sqrt((1 + 1 / theta**2) * (1 + c / theta**2))

    def transforms(x):
        return _hilbert(bands, x).real, c * _hilbert(bands, x).real + (1 - c) / x

    def d(x):
        return x * np.prod(transforms(x))

    x = brentq(lambda x: theta**2 * d(x) - 1, max(centre + r for _, centre, r in bands) + 1e-4, 100)
    return -np.sqrt(np.prod(transforms(x))) / (theta**2 * _slope(d, x))


def _gibbs(table, coupling, rng, draws=150):
    """The mean of uvᵀ under exp(coupling·uᵀYv), in Y's singular vectors, which averages out their signs."""
    left, _, right = np.linalg.svd(table, full_matrices=False)
    v, total = right[0], 0

    def draw(pull):
        """Von Mises-Fisher, with the cosine drawn from its density on a fine grid."""
        size, cosines = np.linalg.norm(pull), np.linspace(-1, 1, 4001)[1:-1]
        scores = size * cosines + (len(pull) - 3) / 2 * np.log(1 - cosines**2)
        cosine, rest = cosines[np.argmax(scores + rng.gumbel(size=len(scores)))], rng.normal(size=len(pull))
        rest -= rest @ pull / size**2 * pull
        return cosine * pull / size + np.sqrt(1 - cosine**2) * rest / np.linalg.norm(rest)

    for sweep in range(-10, draws):
        u = draw(coupling * table @ v)
        v = draw(coupling * u @ table)
        total += (sweep >= 0) * (u @ left) * (right @ v) / draws
    return left * total @ right
