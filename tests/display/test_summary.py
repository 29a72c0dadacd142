from dataclasses import replace

import pytest
from made_records import HOSTILE, made_record

from eigenspike.denoising.verdict import ADVICE
from eigenspike.display import summary


def words(record):
    return " ".join(summary.text(record).split())


@pytest.mark.parametrize("verdict", ADVICE)
def test_the_summary_gives_the_kind_the_verdict_and_its_advice(verdict):
    text = words(replace(made_record(), verdict=verdict))
    assert "kind additive" in text
    assert f"Verdict: {verdict}. {ADVICE[verdict]}" in text


def test_the_error_is_never_given_without_what_it_covers():
    assert "over the components found only: 0.125. This is not the error of the whole matrix" in words(made_record())
    assert "relative error" not in words(made_record(rank=0))


def test_the_summary_says_what_was_refined_and_what_that_gained():
    assert "learned prior: 1. That took the error from 0.3 to 0.125." in words(made_record())
    assert "Refined: none." in words(replace(made_record(), refinement=None))


def test_wild_entries_are_listed_by_label_largest_first():
    assert words(made_record()).endswith("row column value d c -12 b a 9.5")


def test_labels_cannot_control_a_terminal_or_a_notebook():
    record = made_record(HOSTILE)
    assert summary.text(record).replace("\n", "").isprintable()
    assert "<script" not in summary.html(record)
    assert "&lt;script" in summary.html(record)
