import io

import numpy as np
import pytest
from matplotlib.figure import Figure

import eigenspike as es
from eigenspike.sweeps.phases import phase_map

SPARSE = es.Model([1], prior=es.priors.Sparse(0.02))


def test_the_hard_phase_is_shaded_between_its_thresholds_under_the_papers_symbols():
    over, ax = {"power": (1, 2), "snr": (0, 1.5)}, Figure().add_subplot()
    phases = phase_map(SPARSE, None, over, "bayes")
    for column in 0, 200, 512:
        inside = phases.y.values[phases.hard[:, column] > 0] * phases.x.values[column] ** 2
        assert (inside.min(), inside.max()) == pytest.approx((0.393, 1), abs=0.013)  # one cell
    es.plot_phases(SPARSE, over=over, ax=ax).savefig(io.BytesIO())
    assert {text.get_text() for text in ax.texts} == {"impossible", "hard", "easy"}
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"power $\alpha$", r"SNR $\lambda$")


def test_a_boundary_between_ranks_follows_its_curve_to_within_two_cells():
    """The posterior uses an outlier once λλ* passes 1."""
    ax = Figure().add_subplot()
    es.plot_phases(es.Model([1]), over={"truth.snr": (1.2, 4), "assumed.snr": (0, 1)}, ax=ax)
    x, y = next(lines for lines in ax.collections if not lines.filled).get_paths()[0].vertices.T
    assert np.ptp(x) == pytest.approx(2.8)
    assert np.abs(y - 1 / x).max() < 2 / 512
    assert {text.get_text() for text in ax.texts} == {"(1, 0, 1)", "(1, 1, 1)"}
    assert ax.get_xlabel() == r"true SNR $\lambda_*$"


@pytest.mark.parametrize(
    ("over", "options", "message"),
    [
        ({"snr": (0, 1)}, {}, "two axes"),
        ({"snr": (0, 1), "n": (10, 20)}, {}, "model's parameter"),
        ({"snr": (1, 1), "power": (1, 2)}, {}, "range"),
        ({"truth.snr": (0, 1), "power": (1, 2)}, {"method": "amp"}, "no ranks"),
    ],
)
def test_what_cannot_be_drawn_is_refused(over, options, message):
    with pytest.raises(ValueError, match=message):
        es.plot_phases(SPARSE, over=over, **options)
