import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import eigenspike as es
from eigenspike.adapters import SpikeEmbedding

GROUPS = np.arange(240) % 3
TOGETHER = np.equal.outer(GROUPS, GROUPS)


def similarities():
    noise = np.random.default_rng(0).normal(size=TOGETHER.shape)
    return TOGETHER + (noise + noise.T) / 2


def network():
    links = np.triu(np.random.default_rng(0).random(TOGETHER.shape) < np.where(TOGETHER, 0.4, 0.04), 1)
    return sparse.csr_array(links | links.T)


def with_gaps():
    gaps = np.triu(np.random.default_rng(1).random(TOGETHER.shape) < 0.2, 1)
    return np.where(gaps | gaps.T, np.nan, similarities())


@pytest.mark.parametrize("rank", [None, 1])
def test_scikit_learns_checks_pass(rank):
    results = check_estimator(SpikeEmbedding(rank), on_skip=None)
    assert {result["check_name"] for result in results if result["status"] != "passed"} <= {"check_array_api_input"}


def test_the_fitted_rows_are_mapped_to_the_fits_embedding():
    matrix = similarities()
    expected = es.denoise(matrix, refine=False).embedding()
    np.testing.assert_allclose(SpikeEmbedding().fit_transform(matrix), expected, atol=1e-9)


@pytest.mark.parametrize("matrix", [similarities, network, with_gaps])
@pytest.mark.parametrize("refine", [False, True])
def test_a_pipeline_classifies_rows_that_it_was_not_fitted_on(matrix, refine):
    pipeline = make_pipeline(SpikeEmbedding(refine=refine), LogisticRegression())
    assert cross_val_score(pipeline, matrix(), GROUPS, cv=2, error_score="raise").mean() > 0.95


def test_a_pipeline_clusters_a_network():
    pipeline = make_pipeline(SpikeEmbedding(), KMeans(3, n_init=3, random_state=0))
    assert adjusted_rand_score(GROUPS, pipeline.fit_predict(network())) == 1


def test_labels_reach_a_pandas_output():
    frame = pd.DataFrame(similarities()).rename(index="g{}".format, columns="g{}".format)
    points = SpikeEmbedding().set_output(transform="pandas").fit_transform(frame)
    assert (points.index.tolist(), points.shape[1]) == (frame.index.tolist(), 3)


def test_rank_zero_gives_one_column_of_zeros():
    assert SpikeEmbedding().fit_transform(similarities() - TOGETHER).tolist() == [[0]] * 240


def weak_similarities(rng, signs):
    noise = rng.standard_normal((len(signs), len(signs)))
    return 1.5 * np.outer(signs, signs) / 600**0.5 + (noise + noise.T) / 2**0.5


def kinship(rng, signs):
    markers = rng.standard_normal((len(signs), 1500)) + 0.05 * np.outer(signs, rng.standard_normal(1500))
    return markers @ markers.T / 1500


def weak_network(rng, signs):
    links = np.triu(rng.random((len(signs), len(signs))) < 0.05 + 0.016 * np.outer(signs, signs), 1)
    return sparse.csr_array(links | links.T)


@pytest.mark.parametrize("draw", [weak_similarities, kinship, weak_network])
@pytest.mark.parametrize("refine", [False, True])
def test_new_rows_land_as_far_apart_as_fitted_ones(draw, refine):
    """Uncorrected, they fall short by a quarter or more. The ratio's standard error is about 0.05."""
    signs = (-1.0) ** np.arange(1200)
    matrix, model = draw(np.random.default_rng(2), signs), SpikeEmbedding(refine=refine)
    fitted, new = model.fit_transform(matrix[:600, :600]), model.transform(matrix[600:, :600])
    assert (signs[600:] @ new)[-1] / (signs[:600] @ fitted)[-1] == pytest.approx(1, abs=0.15)
