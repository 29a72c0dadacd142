import io
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import eigenspike as es
from eigenspike.laws import Empirical, FromDensity, Uniform
from eigenspike.sweeps import workers

TRUTH = es.Model([1], 4, Uniform())
ASSUMED = es.Model([1], 4)
OVER = {"snr": [2.0, 3.0, 5.0], "method": ["spectral", "amp"]}
FORMAT_1 = (
    "snr,method,n,route,mse,price,free_energy,effective_rank,inference_rank,overfitting_rank,overlap_1,simulat"
    "ed_mse,simulated_mse_stderr,simulated_overlap_1,simulated_overlap_1_stderr,converged,diverged,note,cell,s"
    "weep_format,sweep_id\n2.25,bayes,40,resolvent,0.691358024691358,0.0,-0.045923780780724455,1.0,1.0,1.0,0.55"
    "55555555555556,0.5530464779971828,0.23509398621298117,0.4177713042141052,0.2111319536924498,1.0,0.0,,0,1,"
    "e74a641874e48f04\n"
)


def small_sweep(**changes):
    return es.sweep(**{"truth": TRUTH, "assumed": ASSUMED, "over": OVER, "n": 40, "trials": 3} | changes)


class Counting(ThreadPoolExecutor):
    cells = 0

    def submit(self, work, batch):
        self.cells += len(batch)
        return super().submit(work, batch)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("sweep") / "sweep.csv"
    return small_sweep(out=path), path.read_bytes()


@pytest.mark.parametrize(
    ("over", "truth", "assumed"),
    [
        ({"snr": [9]}, es.Model([1], 9, Uniform()), es.Model([1], 9)),
        ({"assumed.snr": [2], "snr": [9]}, es.Model([1], 9, Uniform()), es.Model([1], 2)),
        ({"assumed.rank": [3], "assumed.power": [2]}, TRUTH, es.Model([2, 2, 2], 4)),
        ({"truth.powers": [(2, 1)]}, es.Model([2, 1], 4, Uniform()), ASSUMED),
        ({"truth.noise.variance": [2]}, es.Model([1], 4, Uniform(0, 2)), ASSUMED),
        ({"assumed": [es.Model([3], 1)]}, TRUTH, es.Model([3], 1)),
    ],
)
def test_an_axis_moves_what_it_names(over, truth, assumed):
    row, expected = es.sweep(TRUTH, ASSUMED, over).iloc[0], es.predict(truth, assumed)
    assert (row["mse"], row["price"], row["overlap_1"]) == (expected.mse, expected.price, expected.overlaps[0])
    assert row["overfitting_rank"] == expected.overfitting_rank


def test_an_option_reaches_only_the_methods_that_take_it():
    over = {"method": ["spectral", "amp"], "iterations": [1, 2]}
    table = es.sweep(ASSUMED, over=over, start=0.3, n=20_000, trials=4)
    expected = [es.predict(ASSUMED, method="amp", start=0.3, iterations=count).mse for count in (1, 2)]
    assert table["mse"].tolist() == pytest.approx([0.4375, 0.4375, *expected], abs=1e-12)
    assert ((table["simulated_mse"] - table["mse"]).abs() < 5 * table["simulated_mse_stderr"]).all()


def test_a_cell_that_no_theory_covers_says_why():
    table = es.sweep(ASSUMED, over={"assumed.snr": [4, 2]}, method="oamp")
    assert table["mse"].isna().tolist() == [False, True]
    assert "true model" in table["note"][1]


def test_the_numbers_depend_on_the_seed_and_not_on_the_order_or_the_workers(saved, monkeypatch):
    monkeypatch.setattr(workers, "_BATCH_SECONDS", 0)
    table = saved[0]
    with ThreadPoolExecutor(3) as threads:
        turned = small_sweep(over={name: OVER[name][::-1] for name in reversed(OVER)}, executor=threads)
    pd.testing.assert_frame_equal(
        table.set_index(["snr", "method"]),
        turned.set_index(["snr", "method"]).loc[pd.MultiIndex.from_frame(table[["snr", "method"]])],
        check_exact=True,
    )
    assert not small_sweep(rng=1)["simulated_mse"].equals(table["simulated_mse"])


def test_a_long_sweep_runs_in_other_processes_with_one_blas_thread_each(monkeypatch):
    monkeypatch.setattr(workers, "cpu_count", lambda: 2)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")

    def probe(_):
        np.ones(1)
        return os.getpid(), max(pool["num_threads"] for pool in threadpool_info())

    processes, threads = zip(*workers.on_cores(probe, range(4), seconds=60, memory=0), strict=True)
    assert os.getpid() not in processes
    assert set(threads) == {1}


def test_the_file_is_the_table_as_plain_csv(saved, tmp_path):
    (path := tmp_path / "sweep.csv").write_bytes(saved[1])
    read = pd.read_csv(path)[saved[0].columns]
    pd.testing.assert_frame_equal(read, saved[0].astype(read.dtypes), rtol=1e-12)


@pytest.mark.parametrize(("lines", "spare"), [(1, 0), (3, 0), (3, 40), (7, -1), (7, 0)])
def test_a_file_cut_in_mid_write_resumes_with_only_the_missing_cells(saved, tmp_path, lines, spare):
    table, content = saved
    kept = content[: len(b"".join(content.splitlines(keepends=True)[:lines])) + spare]
    (path := tmp_path / "sweep.csv").write_bytes(kept)
    with Counting(1) as executor:
        pd.testing.assert_frame_equal(small_sweep(out=path, executor=executor), table, check_exact=True)
    assert executor.cells == 7 - kept.count(b"\n")
    assert path.read_bytes() == content


def test_a_killed_sweep_finishes_with_the_same_table(tmp_path):
    path = tmp_path / "sweep.csv"
    call = {"over": {"snr": [2, 3, 4, 5, 6, 7]}, "method": "spectral", "n": 50, "trials": 130}
    script = f"import eigenspike as es; es.sweep(es.Model([1]), out={str(path)!r}, **{call!r})"
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        while process.poll() is None and not (path.exists() and path.read_text().count("\n") > 1):
            time.sleep(0.002)
        process.kill()
    assert 1 < path.read_text().count("\n") < 7
    pd.testing.assert_frame_equal(es.sweep(es.Model([1]), out=path, **call), es.sweep(es.Model([1]), **call))


@pytest.mark.parametrize(
    "changes",
    [
        {"over": OVER | {"snr": [2.0, 3.0, 6.0]}},
        {"over": OVER | {"snr": [2.0, 3.0]}},
        {"truth": es.Model([1], 4, Uniform(0, 2))},
        {"n": None},
        {"n": 41},
        {"trials": 4},
        {"rng": 1},
        {"iterations": 3},
    ],
)
def test_another_sweeps_file_is_refused_and_left_alone(saved, tmp_path, changes):
    (path := tmp_path / "sweep.csv").write_bytes(saved[1])
    with pytest.raises(ValueError, match="another grid"):
        small_sweep(out=path, **changes)
    assert path.read_bytes() == saved[1]


@pytest.mark.parametrize(
    "variant",
    [
        lambda x: {"truth": es.Model([1], 4, Empirical([-1, x, 1]))},
        lambda x: {"truth": es.Model([1], 4, FromDensity(lambda z: 1 + x * z, (-1, 1)))},
        lambda x: {"method": "amp", "iterations": 2, "denoiser": lambda z: (x * z, x)},
    ],
)
def test_laws_and_denoisers_are_told_apart_by_content(tmp_path, variant):
    call = {"over": {"snr": [9]}, "n": None, "out": tmp_path / "sweep.csv"}
    assert small_sweep(**call, **variant(0.5)).equals(small_sweep(**call, **variant(0.5)))
    with pytest.raises(ValueError, match="another grid"):
        small_sweep(**call, **variant(0.6))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: b"gene,value\nTP53,1\n", "not a sweep's file"),
        (lambda content: b"\xff\x00\r\x93NUMPY", "not a sweep's file"),
        (lambda content: content.replace(b",0,2,", b",0,3,"), "format 3"),
        (lambda content: content.replace(b"reduced,0", b"reduced,x", 1), "damaged at line"),
    ],
)
def test_a_file_that_cannot_be_resumed_is_refused_and_left_alone(saved, tmp_path, spoil, message):
    (path := tmp_path / "sweep.csv").write_bytes(content := spoil(saved[1]))
    with pytest.raises(ValueError, match=message):
        small_sweep(out=path)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"over": {}}, "nothing to sweep"),
        ({"over": {"snr": 3}}, "list of one or more"),
        ({"over": {"lambda": [1]}}, "no parameter of a model"),
        ({"over": {"truth.noise.mu": [1]}}, "It has mean, variance"),
        ({"over": {"snr": [1, -1]}}, "SNR is -1"),
        ({"over": {"n": [10, 10**12]}}, "GB"),
        ({"over": {"assumed.noise": [Uniform()]}, "n": None}, "assumes Gaussian noise"),
        ({"over": {"snr": range(2000), "power": range(2000)}}, "4,000,000 cells"),
        ({"executor": 4}, "executor"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        small_sweep(out=tmp_path / "sweep.csv", **changes)
    assert not list(tmp_path.iterdir())


def test_progress_goes_to_standard_error(capsys):
    es.sweep(ASSUMED, over={"snr": [1, 2]})
    assert capsys.readouterr() == ("", "Swept 2 of 2 cells\n")


def test_a_file_of_format_1_keeps_its_simulations_and_is_priced_again(tmp_path):
    """The file is as version 0.1.0 wrote it, with its last line lost."""
    (path := tmp_path / "sweep.csv").write_text(FORMAT_1)
    truth = es.Model([1], 4, prior=es.priors.Sparse(0.05))
    table = es.sweep(truth, es.Model([1], 4), {"snr": [2.25, 4]}, n=40, trials=3, out=path)
    old = pd.read_csv(io.StringIO(FORMAT_1), float_precision="round_trip")
    assert table.filter(like="simulated")[:1].equals(old.filter(like="simulated"))
    assert old["price"][0] < 1e-12 < 0.68 < table["price"][0]
    assert pd.read_csv(path)["sweep_format"].tolist() == [2, 2]


def test_a_mistake_in_an_option_is_not_taken_for_a_lack_of_theory():
    with pytest.raises(ValueError, match="tuning") as raised:
        es.sweep(ASSUMED, over={"tuning": ["data", "oracle"]}, method="amp")
    assert not isinstance(raised.value, es.NoTheoryError)
