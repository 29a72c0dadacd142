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


def test_the_answer_and_the_next_step_come_before_the_details():
    text = words(replace(made_record(), file="kin\x1b.csv", held_out_error=0.7))
    assert text.startswith(r"Rank 2 in kin\x1b.csv, a 4 × 4 matrix. 2 components stand out from the noise.")
    assert text.index("removes about 60% of the noise") < text.index("Next: cleaned()") < text.index("strength")


def test_components_that_were_only_asked_for_are_not_said_to_stand_out():
    record = made_record()
    asked = replace(record, components=replace(record.components, weights=record.components.weights * [1, 0]))
    assert "1 component of the 2 asked for stands out" in words(asked)


def test_a_matrix_that_should_be_used_as_it_is_gets_no_other_advice():
    text = words(replace(made_record(), verdict="exact", held_out_error=1.0))
    assert "Next:" not in text
    assert "Cleaning removes" not in text
