import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import eigenspike as es

TRUTH = es.Model([2, 1], 1)


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def plane():
    return es.sweep(
        TRUTH, es.Model([2, 1, 1]), {"truth.snr": np.geomspace(0.1, 4, 8), "assumed.snr": np.arange(1, 41) / 9}
    )


def test_each_curve_is_a_prediction_with_its_simulations_as_error_bars(ax):
    over = {"method": ["spectral", "amp"], "snr": [4, 2, 3]}
    table = es.sweep(es.Model([1]), over=over, n=50, trials=3)
    es.plot_sweep(table, y="overlap_1", ax=ax)
    assert [text.get_text() for text in ax.get_legend().texts] == over["method"]
    rows = table[:3].sort_values("snr")
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), rows[["snr", "overlap_1"]])
    bars = np.array(ax.containers[0].lines[2][0].get_segments())[:, :, 1]
    np.testing.assert_allclose(bars.mean(axis=1), rows["simulated_overlap_1"])
    np.testing.assert_allclose(np.ptp(bars, axis=1), 2 * rows["simulated_overlap_1_stderr"])


def test_a_phase_diagram_gives_each_cell_the_colour_of_its_three_ranks(plane, ax):
    es.plot_sweep(pd.read_csv(io.StringIO(plane.to_csv(index=False))), "truth.snr", "assumed.snr", ax=ax)
    legend, mesh = ax.get_legend(), ax.collections[0]
    colours = {
        text.get_text(): patch.get_facecolor() for text, patch in zip(legend.texts, legend.legend_handles, strict=True)
    }
    ranks = plane[["effective_rank", "inference_rank", "overfitting_rank"]].to_numpy()
    expected = [colours["d = {}, c = {}, e = {}".format(*row)] for row in ranks]
    np.testing.assert_allclose(mesh.to_rgba(mesh.get_array().T.ravel()), expected)
    assert len(set(colours.values())) == len(colours) > 4
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "linear")


def test_a_phase_diagram_can_show_any_result(plane, ax):
    es.plot_sweep(plane, "assumed.snr", "truth.snr", color="price", ax=ax)
    np.testing.assert_array_equal(ax.collections[0].get_array().ravel(), plane["price"])


def test_a_label_is_not_taken_for_mathematics(ax):
    table = pd.DataFrame({"snr": [1, 2, 1, 2], "case": [r"$\oops$"] * 2 + ["b"] * 2, "mse": 1.0})
    es.plot_sweep(table, ax=ax).savefig(io.BytesIO())
    assert len(ax.get_legend().texts) == 2


@pytest.mark.parametrize(
    ("names", "message"), [((), "40 curves"), (("snr",), "no column"), (("truth.snr", "method"), "numeric")]
)
def test_what_cannot_be_drawn_is_refused(plane, names, message):
    with pytest.raises(ValueError, match=message):
        es.plot_sweep(plane, *names)
