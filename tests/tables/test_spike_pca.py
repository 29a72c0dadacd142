import numpy as np
import pandas as pd
import pytest
from planted_tables import error, spiked
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from eigenspike.adapters import SpikePCA

LABELS = np.arange(300) % 2
TABLE, SIGNAL = spiked(np.random.default_rng(0), 300, 100, [4], left=LABELS[:, None] - 0.5)


@pytest.mark.parametrize("rank", [None, 1])
def test_scikit_learns_checks_pass(rank):
    results = check_estimator(SpikePCA(rank), on_skip=None)
    assert {result["check_name"] for result in results if result["status"] != "passed"} <= {"check_array_api_input"}


def test_a_pipeline_classifies_new_rows_with_gaps():
    table = np.where(np.random.default_rng(1).random(TABLE.shape) < 0.1, np.nan, TABLE)
    assert cross_val_score(make_pipeline(SpikePCA(), LogisticRegression()), table, LABELS, cv=2).mean() > 0.95


def test_the_inverse_is_the_denoised_table():
    model = SpikePCA()
    scores = model.fit_transform(TABLE)
    np.testing.assert_allclose(model.inverse_transform(scores), model.mean_ + scores @ model.components_ * model.scale_)
    assert error(model.inverse_transform(scores), SIGNAL) < 0.1


def test_feature_names_go_in_and_out():
    model = SpikePCA().set_output(transform="pandas")
    assert list(model.fit_transform(pd.DataFrame(TABLE).add_prefix("x"))) == ["spikepca0"]
    assert model.feature_names_in_[-1] == "x99"
