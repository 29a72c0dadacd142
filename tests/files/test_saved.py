import json
import subprocess
import sys
from dataclasses import fields, is_dataclass, replace
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_records import made_record

from eigenspike.files import read, saved


def same(first, second):
    if is_dataclass(first):
        return all(same(getattr(first, part.name), getattr(second, part.name)) for part in fields(first))
    if isinstance(first, np.ndarray):
        return first.dtype == second.dtype and np.array_equal(first, second)
    return first == second


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "fit.npz"
    saved.save(made_record(), path)
    return path


@pytest.mark.parametrize("record", [made_record(), made_record(rank=0), replace(made_record(), refinement=None)])
def test_every_field_survives_under_exactly_the_name_given(tmp_path, record):
    saved.save(record, tmp_path / "fit")
    assert same(record, saved.load(tmp_path / "fit"))


@pytest.mark.parametrize(
    "labels",
    [
        ("a", "1", 1.5, "\0\ud800"),
        (1, 2**70, -3, None),
        (("f", "1"), ("f", 2), ("g", "1"), ("g", date(2020, 1, 1))),
        (
            date(2020, 1, 2),
            datetime(2020, 1, 2, 3),
            pd.Timestamp("2020-01-02 03:04:05.000000006"),
            pd.Timestamp(0, tz="UTC"),
        ),
    ],
)
def test_labels_keep_their_values_and_types(tmp_path, labels):
    saved.save(made_record(labels), tmp_path / "fit.npz")
    loaded = saved.load(tmp_path / "fit.npz").labels
    assert (loaded, list(map(type, loaded))) == (labels, list(map(type, labels)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda contents, arrays: contents.update(version=99), "version 99.*Upgrade"),
        (lambda contents, arrays: contents["fit"].update(verdict="fine"), "damaged"),
        (lambda contents, arrays: contents["fit"].update(relative_error="low"), "damaged"),
        (lambda contents, arrays: contents["fit"].update(labels=["one"]), "damaged"),
        (lambda contents, arrays: arrays.pop("scaling"), "damaged"),
        (lambda contents, arrays: arrays.update({"components.weights": np.ones(9)}), "damaged"),
        (lambda contents, arrays: arrays.update({"wild.rows": np.array([99, 0])}), "damaged"),
        (lambda contents, arrays: arrays.update(scaling=np.array([print])), "pickle"),
    ],
)
def test_a_newer_or_altered_file_is_a_clear_error(whole, tmp_path, change, message):
    with np.load(whole) as archive:
        arrays = dict(archive)
    contents = json.loads(arrays.pop("eigenspike").tobytes())
    change(contents, arrays)
    np.savez(tmp_path / "other.npz", eigenspike=np.frombuffer(json.dumps(contents).encode(), np.uint8), **arrays)
    with pytest.raises(ValueError, match=rf"other\.npz.*{message}"):
        saved.load(tmp_path / "other.npz")


@given(where=st.floats(0, 1, exclude_max=True), byte=st.binary(min_size=1, max_size=1), cut=st.booleans())
def test_a_damaged_file_is_an_error_or_the_same_fit(whole, where, byte, cut):
    content, edited = whole.read_bytes(), whole.with_name("edited.npz")
    start = int(where * len(content))
    edited.write_bytes(content[:start] + (b"" if cut else byte + content[start + 1 :]))
    try:
        outcome = saved.load(edited)
    except ValueError as error:
        outcome = str(error)
    assert "edited.npz" in outcome if isinstance(outcome, str) else same(outcome, made_record())


def test_a_matrix_and_a_fit_are_not_mistaken_for_each_other(whole, tmp_path):
    np.savez(tmp_path / "m.npz", np.eye(3))
    with pytest.raises(ValueError, match="not a saved fit"):
        saved.load(tmp_path / "m.npz")
    with pytest.raises(ValueError, match=r"eigenspike\.load"):
        read(whole)


def test_a_save_killed_part_way_leaves_the_old_file_whole(tmp_path):
    script = """if True:
        import dataclasses, time, numpy
        from eigenspike.files import saved
        write_array = numpy.lib.format.write_array
        def stall(file, *arguments, **options):
            write_array(file, *arguments, **options)
            print("writing", flush=True)
            time.sleep(60)
        numpy.lib.format.write_array = stall
        saved.save(dataclasses.replace(saved.load("fit.npz"), missing=0.5), "fit.npz")"""
    saved.save(made_record(), tmp_path / "fit.npz")
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as saving:
        reached = saving.stdout.readline()
        saving.kill()
    assert reached == "writing\n"
    assert same(saved.load(tmp_path / "fit.npz"), made_record())
