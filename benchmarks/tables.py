"""The accuracy of `pca`: its rank beside four peers, its error beside an oracle, and its scores on real tables."""

import warnings

import numpy as np
import pandas as pd
import scipy.sparse
import tables_planted as planted
from harness import DATA, run_parts, show
from optht import optht
from screenot.ScreeNOT import computeOptThreshold, createPseudoNoise
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import eigenspike as es
from eigenspike.tables import noise

DRAWS, PEER_DRAWS = 100, 20


def standardised(table):
    """What a careful user gives the peers: each column centred and scaled, with its mean in the gaps."""
    deviations = np.nanstd(table, axis=0)
    return np.nan_to_num((table - np.nanmean(table, axis=0)) / np.where(deviations > 0, deviations, 1))


def peer_ranks(table, rng):
    table = standardised(table)
    tall = table if len(table) >= table.shape[1] else table.T

    def singular_values(values):
        return np.sqrt(np.abs(np.linalg.eigvalsh(values.T @ values if tall is table else values @ values.T)[::-1]))

    values, ratio = singular_values(table), min(table.shape) / max(table.shape)
    shuffled = np.max([singular_values(rng.permuted(table, axis=0)) for _ in range(19)], axis=0)
    ranks = {"parallel analysis": int(np.argmin(np.append(values > shuffled, False)))}
    with warnings.catch_warnings(action="ignore"):
        # Minka's rule needs a tall table of full rank.
        ranks['PCA("mle")'] = PCA("mle").fit(table).n_components_ if tall is table else None
    try:
        ranks["optht"] = optht(ratio, sv=values)
    except ValueError:  # It fails when no value passes its threshold.
        ranks["optht"] = 0
    threshold = computeOptThreshold(createPseudoNoise(values, min(20, len(values) // 3)), ratio)
    return ranks | {"ScreeNOT": int(np.count_nonzero(values > threshold))}


def rank(rng):
    """Each cell is the share of planted tables with the right rank, and in brackets that of pure noise with any."""
    rows = []
    for kind in planted.KINDS:
        found = []
        for draw, true_rank in enumerate([*rng.integers(1, 6, DRAWS), *[0] * DRAWS]):
            table = kind(rng, true_rank).table
            peers = peer_ranks(table, rng) if draw % DRAWS < PEER_DRAWS else {}
            found.append({"truth": true_rank, "pca": es.pca(table, refine=False).rank} | peers)
        found = pd.DataFrame(found)
        right = found.drop(columns="truth").eq(found.truth, axis=0).where(found.notna()).astype(float)
        signal, null = right[found.truth > 0].mean(), 1 - right[found.truth == 0].mean()
        rows.append(
            {"table": kind.__name__}
            | {name: f"{signal[name]:.2f} ({null[name]:.2f})" for name in right if right[name].notna().any()}
        )
    show(f"Rank right (false alarms), {DRAWS} draws of each, and {PEER_DRAWS} for the peers", rows)


def relative_error(estimate, signal):
    estimate, signal = estimate - estimate.mean(axis=0), signal - signal.mean(axis=0)
    return np.sum((estimate - signal) ** 2) / np.sum(signal**2)


def plain_shrinkage(left, values, right):
    """Gavish and Donoho's optimal shrinker, told that the noise is white with unit variance."""
    short, long = sorted((len(left), right.shape[1]))
    ratio, heights = short / long, values / long**0.5
    weights = np.sqrt(np.maximum((heights**2 - ratio - 1) ** 2 - 4 * ratio, 0)) / heights * long**0.5
    return left * weights @ right


def priors(rng):
    """The oracle keeps the first singular vectors, and knows the best weight for them."""
    draws = {
        "signs": lambda size: rng.choice([-1.0, 1.0], size),
        "5% sparse": lambda size: rng.choice([-1.0, 1.0], size) * (rng.permutation(size) < size // 20),
        "5% sparse Gaussian": lambda size: rng.standard_normal(size) * (rng.permutation(size) < size // 20),
        "Gaussian": rng.standard_normal,
        "Laplace": lambda size: rng.laplace(size=size),
    }
    cases = [
        ("signs", "5% sparse", shape, strength) for shape in ((2000, 1000), (500, 2000)) for strength in (1.3, 1.6, 2)
    ]
    cases += [("5% sparse", "signs", (2000, 1000), 1.6), ("signs", "5% sparse Gaussian", (2000, 1000), 1.6)]
    cases += [
        (name, name, shape, 2) for name in ("Gaussian", "Laplace") for shape in ((2000, 1000), (300, 100), (60, 2000))
    ]
    known = {"signs": es.priors.Rademacher(), "5% sparse": es.priors.Sparse(0.05), "Gaussian": es.priors.Spherical()}
    rows = []
    for scores, loadings, (m, n), strength in cases:
        errors = []
        for _ in range(10):
            signal = np.outer(draws[scores](m), draws[loadings](n))
            signal *= strength * (m * n) ** 0.25 / np.linalg.norm(signal)
            table = signal + rng.standard_normal((m, n))
            left, values, right = scipy.sparse.linalg.svds(table - table.mean(axis=0), 1, rng=rng)
            fit, oracle = es.pca(table), left @ left.T @ signal @ right.T @ right
            estimates = fit.to_dense(), plain_shrinkage(left, values, right), oracle
            errors.append(
                [*(relative_error(each, signal) for each in estimates), fit.relative_error if fit.rank else 1]
            )
        ours, plain, oracle, claimed = np.mean(errors, axis=0)
        row = {"scores": scores, "loadings": loadings, "shape": f"{m} × {n}", "strength / threshold": strength}
        if scores in known and loadings in known:
            model = es.TableModel([strength * (n / m) ** 0.25], n / m, 1, None, known[scores], known[loadings])
            row["Bayes limit"] = es.predict(model, model, "bayes").mse / model.powers[0] ** 2
        rows.append(
            row
            | {
                "pca": ours,
                "claimed": claimed,
                "plain shrinkage": plain,
                "oracle": oracle,
                "pca / oracle": ours / oracle,
            }
        )
    show("Relative error, mean of 10 draws", rows)


def accuracy(scores, labels):
    return cross_val_score(KNeighborsClassifier(15), np.asarray(scores), labels, cv=5).mean()


def real_tables():
    def labels(name):
        return pd.read_csv(DATA / name / "labels.csv").label.to_numpy()

    yield "digits", *load_digits(return_X_y=True)
    if DATA.is_dir():
        yield "pbmc", scipy.sparse.load_npz(DATA / "pbmc" / "counts.npz").tocsr(), labels("pbmc")
        yield "hapmap3", es.read_table(DATA / "hapmap3" / "genotypes.bed").values.toarray(), labels("hapmap3")


def neighbours(rng):
    """The last columns fit a random half of the rows, and transform the other half."""
    rows = []
    for name, table, labels in real_tables():
        fit = es.pca(table)
        first, second = np.array_split(rng.permutation(len(labels)), 2)
        half = es.pca(table[first])
        new = half.transform(table[second])
        row = {"table": name, "kind": fit.kind, "rank": fit.rank, "verdict": fit.verdict}
        row["neighbour accuracy"] = accuracy(fit.scores, labels)
        row["new rows' distance / fitted rows'"] = np.mean(np.linalg.norm(new, axis=1)) / np.mean(
            np.linalg.norm(half.scores, axis=1)
        )
        row["new rows' accuracy"] = KNeighborsClassifier(15).fit(half.scores, labels[first]).score(new, labels[second])
        rows.append(row)
    show("Real tables", rows)


def pseudo_counts(rng):
    """What the share of the mean count that is added to each column's variance does."""
    draws = [planted.poisson(rng, rng.integers(1, 6)) for _ in range(DRAWS)]
    cells, rows, chosen = [each for each in real_tables() if each[0] == "pbmc"], [], noise.COLUMN_SHARE
    for noise.COLUMN_SHARE in (0.1, 0.25, 0.5, 1.0):
        fits = [(es.pca(draw.table), draw) for draw in draws]
        row = {"share": noise.COLUMN_SHARE, "rank right": np.mean([fit.rank == draw.rank for fit, draw in fits])}
        row["Pearson error"] = np.mean(
            [np.mean((fit.to_dense() - draw.signal) ** 2 / draw.signal) for fit, draw in fits]
        )
        rows.append(row | {f"{name} accuracy": accuracy(es.pca(table).scores, labels) for name, table, labels in cells})
    noise.COLUMN_SHARE = chosen
    show("Pseudo-counts", rows)


if __name__ == "__main__":
    run_parts(__doc__, rank, priors, neighbours, pseudo_counts)
