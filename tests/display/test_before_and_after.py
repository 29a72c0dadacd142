import numpy as np
import pytest

import eigenspike as es
from eigenspike.display import heatmaps


@pytest.fixture
def drawn(monkeypatch, tmp_path):
    """Write a fit's report, and give what its picture compared."""
    seen, draw = [], heatmaps.side_by_side
    monkeypatch.setattr(heatmaps, "side_by_side", lambda comparison: seen.append(comparison) or draw(comparison))

    def report(fit, groups=None):
        fit.report(tmp_path / "report.html", groups)
        assert "<h2>Before and after</h2>" in (tmp_path / "report.html").read_text(encoding="utf-8")
        return seen[-1]

    return report


def test_a_large_matrix_is_sampled_and_ordered_by_group(drawn, tmp_path):
    groups = np.arange(500) % 2
    noise = np.random.default_rng(0).normal(size=(500, 500))
    np.save(tmp_path / "m.npy", np.where(groups[:, None] == groups, 1, -1) + (noise + noise.T) / np.sqrt(2))
    fit = es.denoise(es.read(tmp_path / "m.npy"))
    shown = drawn(fit, [f"${group}\\{{$" for group in groups])
    order = np.array(shown.groups)
    assert (len(order), np.count_nonzero(order[1:] != order[:-1])) == (heatmaps.MOST_ROWS, 1)
    truth = np.where(order[:, None] == order, 1, -1)
    before, after = (np.nanmean((shown.panels[name] - truth) ** 2) for name in ("input", "cleaned"))
    assert before == pytest.approx(1, abs=0.02)  # four standard errors
    assert after < 0.02  # A component's error is about 2/n.
    fit.save(tmp_path / "fit.npz")
    loaded = es.load(tmp_path / "fit.npz")
    assert loaded.summary().startswith("Rank 1 in m.npy, ")
    assert list(drawn(loaded).panels) == ["low-rank signal"]


def test_a_network_shows_its_best_connected_nodes_and_leads_with_its_communities(drawn, monkeypatch):
    monkeypatch.setattr(heatmaps, "MOST_ROWS", 40)
    graph = np.pad(np.kron(np.eye(2), np.ones((20, 20))) - np.eye(40), (60, 0))
    fit = es.denoise(graph)
    assert fit.summary().index("Communities: 2.") < fit.summary().index("Verdict")
    assert np.nansum(drawn(fit).panels["input"]) == graph.sum()


def test_a_tables_two_panels_show_the_same_entries_in_the_same_units(drawn, tmp_path):
    rng = np.random.default_rng(0)
    table = 10 * rng.normal(size=(450, 2)) @ rng.normal(size=(2, 30)) + rng.normal(size=(450, 30))
    np.save(tmp_path / "t.npy", 50 + table * rng.uniform(1, 100, 30))
    fit = es.pca(es.read_table(tmp_path / "t.npy"))
    before, after = drawn(fit).panels.values()
    assert np.mean((before - after) ** 2) < 0.02 * np.mean(before**2)  # The noise is 1/200 of the variance.
    assert fit.summary().startswith("Rank 2 in t.npy, a table of 450 samples")


@pytest.mark.parametrize("fit", [lambda noise: es.denoise(noise + noise.T), es.pca], ids=["matrix", "table"])
def test_pure_noise_with_gaps_is_drawn_too(drawn, fit):
    noise = np.random.default_rng(1).normal(size=(60, 60))
    noise[3, 5] = np.nan
    assert np.isnan(drawn(fit(noise)).panels["input"]).any()
