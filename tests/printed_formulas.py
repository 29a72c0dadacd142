"""Both papers' closed forms as they are printed, sharing no code with the package.

The rank paper's take the true and assumed powers α and β, each falling, and the true and assumed SNRs.
"""

from math import inf, log, sinh, sqrt


def ranks(alpha, beta, true_snr, snr):
    """d, c and e of Definitions 5 to 7."""
    d = sum(sqrt(true_snr) * a > 1 for a in alpha)
    c = sum(sqrt(true_snr * snr) * a * b > 1 for a, b in zip(alpha[:d], beta, strict=False))
    return d, c, max(d, sum(sqrt(snr) * b > 1 for b in beta))


def g_spherical(a, b, ls, lam):
    return (
        b * (b - 2 * a)
        + 2 * b / a * (1 / ls - 1 / sqrt(ls * lam))
        + 2 * sqrt(ls / lam) * (1 / ls - 1 / (a**2 * ls**2))
        + 1 / (a**2 * ls * lam)
    )


def g_gaussian(a, b, ls, lam):
    return (
        a**2 * (-2 * sqrt(ls / lam) + ls / lam)
        + 2 / sqrt(ls * lam)
        + 1 / (lam**2 * b**2)
        + 2 * a / (lam * b) * (1 - sqrt(ls / lam))
        - 2 / (ls * lam * b * a)
    )


def theorem_8(alpha, beta, ls, lam):
    """The inference, overfitting and constant terms under the spherical prior."""
    d, c, e = ranks(alpha, beta, ls, lam)
    inference = sum(g_spherical(alpha[i], beta[i], ls, lam) for i in range(c))
    return inference, sum((b - 1 / sqrt(lam)) ** 2 for b in beta[d:e]), sum(a**2 for a in alpha)


def theorem_13(alpha, beta, ls, lam):
    """The same terms under the Gaussian prior."""
    d, c, e = ranks(alpha, beta, ls, lam)
    inference = sum(g_gaussian(alpha[i], beta[i], ls, lam) for i in range(c))
    return inference, sum((1 / sqrt(lam) - 1 / (lam * b)) ** 2 for b in beta[d:e]), sum(a**2 for a in alpha)


def theorem_12(alpha, beta, ls, lam):
    """The free energy."""
    d, c, e = ranks(alpha, beta, ls, lam)
    h1 = sum(
        lam / 4 * b**2
        - sqrt(lam) / 2 * b * (sqrt(ls) * a + 1 / (sqrt(ls) * a))
        + 1 / (4 * ls * a**2)
        + log(sqrt(ls * lam) * b * a) / 2
        + 1 / 2
        for a, b in zip(alpha[:c], beta, strict=False)
    )
    return h1 + sum(lam / 4 * b**2 - sqrt(lam) * b + log(sqrt(lam) * b) / 2 + 3 / 4 for b in beta[d:e])


# For the noise paper: R′ and h̄ of some laws.
TRANSFORMS = {
    "semicircle": (lambda x: 1.0, 1.0),
    "two-point": (lambda x: (1 - 1 / sqrt(1 + 4 * x**2)) / (2 * x**2), inf),
    "uniform": (lambda x: 1 / x**2 - 3 / sinh(sqrt(3) * x) ** 2, inf),
    "marchenko-pastur": (lambda x: 0.25 / (1 - 0.25 * x) ** 2, 4 / 3),
}


def equation_9(law, ls, lam):
    """M and Q."""
    r_prime, h_bar = TRANSFORMS[law]
    if h_bar * sqrt(ls) >= 1 and lam * ls > 1:
        return (1 - 1 / sqrt(lam * ls)) * (1 - r_prime(1 / sqrt(ls)) / ls), (1 - 1 / sqrt(lam * ls)) ** 2
    return 0.0, (1 - h_bar / sqrt(lam)) ** 2 if h_bar * sqrt(ls) < 1 and sqrt(lam) > h_bar else 0.0


def spectral_errors(law, ls, lam):
    """The MSE of OptSpec and of GauSpec, which the noise paper halves."""
    r_prime, h_bar = TRANSFORMS[law]
    c = 1 - r_prime(1 / sqrt(ls)) / ls if h_bar * sqrt(ls) > 1 else 0.0
    scaling = max(1 - 1 / lam, 0)
    return (1 - c**2) / 2, (1 + scaling**2 - 2 * scaling * c) / 2


def random_rank_model(rng):
    """α, β, λ* and λ. Half come from a lattice, which gives ties and lands exactly on every threshold."""
    if rng.random() < 0.5:
        powers = [rng.choice([0.25, 0.5, 1, 2], rng.integers(1, 6)) for _ in range(2)]
        snrs = rng.choice([0.25, 1, 4, 16], 2)
    else:
        powers, snrs = [rng.uniform(0.1, 3, rng.integers(1, 6)) for _ in range(2)], 10 ** rng.uniform(-1, 1.3, 2)
    return *(sorted(values.tolist(), reverse=True) for values in powers), *snrs.tolist()
