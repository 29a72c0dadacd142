import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenspike.files import read

EDGES = [("ann", "bob", 2.5), ("cy", "bob", 1), ("ann", "NA", 3), ("NA", "NA", 4), ("eve", "cy", 5)]


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, name="e.txt", **options):
        (tmp_path / name).write_text(text)
        return read(tmp_path / name, **options)

    return read_text


def links(found):
    names, dense = found.labels or range(found.values.shape[0]), found.values.toarray()
    return {(names[i], names[j]): dense[i, j] for i, j in zip(*dense.nonzero(), strict=True)}


def both_ways(edges):
    return {pair: weight for a, b, weight in edges for pair in ((a, b), (b, a))}


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{0} {1} {2}"),
        ("", "{0} {1} {{'weight': {2}}}"),
        ("# a network\n% of friends\n", "{0}\t{1}\t{2}"),
        ("who,whom,strength\n", "{0},{1},{2}"),
        ("Friends\n\nweight;target;source\n", "{2};{1};{0}"),
        ("level_0,level_1,0\n", "{0},{1},{2}"),
        (",,0\n", "{0},{1},{2}"),
        (",source,target,weight\n", "7,{0},{1},{2}"),
        ("Source,Target,Type,Weight\n", '"{0}","{1}",Undirected,{2}'),
    ],
)
def test_named_and_weighted_edges_read_alike_in_every_form(read_text, header, line):
    assert links(read_text(header + "\n".join(line.format(*edge) for edge in EDGES))) == both_ways(EDGES)


def test_a_workbook_may_list_edges(tmp_path):
    pd.DataFrame(EDGES, columns=["from", "to", "weight"]).to_excel(tmp_path / "e.xlsx", index=False)
    assert links(read(tmp_path / "e.xlsx")) == both_ways(EDGES)


@given(
    pairs=st.sets(st.tuples(st.integers(0, 30), st.integers(0, 30)).map(lambda pair: tuple(sorted(pair))), min_size=4),
    twice=st.booleans(),
    form=st.sampled_from(["{} {}", "{},{}", "{:.3e} {:.3e}", "{} {} {{}}", "{}\t{}\n# a remark"]),
)
def test_edges_listed_once_or_in_both_directions_give_one_network(tmp_path_factory, pairs, twice, form):
    listed = pairs | {(b, a) for a, b in pairs} if twice else {(b, a) if (a + b) % 2 else (a, b) for a, b in pairs}
    path = tmp_path_factory.getbasetemp() / "edges.txt"
    path.write_text("\n".join(form.format(*pair) for pair in listed))
    assert links(read(path)) == both_ways((a, b, 1) for a, b in pairs)


def test_numbers_are_positions_unless_few_are_used(read_text):
    assert read_text("0 1\n1 5\n5 2\n").values.shape == (6, 6)
    assert read_text("1 2\n2 5\n5 3\n").labels == (1, 2, 3, 4, 5)
    assert read_text("100 7000\n7000 40000000\n100 9\n").labels == (9, 100, 7000, 40_000_000)


@pytest.mark.parametrize("huge", [10**12, 10**30])
def test_a_huge_node_number_is_refused_with_the_way_out(read_text, huge):
    text = f"0 1\n1 2\n2 {huge}\n"
    with pytest.raises(ValueError, match="--layout named-edges"):
        read_text(text)
    assert read_text(text, layout="named-edges").values.shape == (4, 4)


@pytest.mark.parametrize(("how", "weights"), [("max", (3, 2)), ("sum", (4, 2)), ("mean", (2, 1))])
def test_a_directed_network_needs_the_option(read_text, how, weights):
    text = "a b 1\nb a 3\nb c 2\nc c 7\n"
    with pytest.raises(ValueError, match=r"a → b has weight 1 but b → a has 3.*--symmetrize"):
        read_text(text)
    expected = both_ways([("a", "b", weights[0]), ("b", "c", weights[1]), ("c", "c", 7)])
    assert links(read_text(text, symmetrize=how)) == expected


def test_a_repeated_edge_adds_up(read_text):
    assert links(read_text("a b\na b\nb c\n"))["b", "a"] == 2


@pytest.mark.parametrize("place", [3, 70])
@pytest.mark.parametrize(
    ("line", "message"),
    [("4 5", "is ragged"), ("4 5 1 1", "is ragged"), ("4 x 1", "joins '4' and 'x'"), ("4 5 x", "column 3 holds 'x'")],
)
def test_a_bad_edge_is_named_with_its_line(read_text, place, line, message):
    lines = [f"{i} {i + 1} 1" for i in range(80)]
    lines[place - 1] = line
    with pytest.raises(ValueError, match=f"line {place},? {message}"):
        read_text("\n".join(lines))


@pytest.mark.parametrize("row", ["2020-01-0{0},{0},7", "0.{0},1.{0},2"])
def test_a_narrow_table_of_observations_is_not_taken_for_edges(read_text, row):
    with pytest.raises(ValueError, match="--samples"):
        read_text("V1,V2,V3\n" + "\n".join(row.format(i) for i in range(1, 9)))


def test_three_edges_that_look_like_a_matrix_can_be_told_apart(read_text):
    text = "0 1 2\n1 2 3\n2 3 4\n"
    assert isinstance(read_text(text).values, np.ndarray)
    assert read_text(text, layout="edges").values.shape == read_text(text, name="e.edges").values.shape == (4, 4)


@pytest.mark.parametrize("text", ["0 1 2\n1 2 3\n2 0 4\n", "0 1\n1 99999999999\n"])
def test_a_few_rows_that_could_be_either_need_the_option(read_text, text):
    with pytest.raises(ValueError, match="--layout edges"):
        read_text(text)


def test_padded_numbers_are_names(read_text):
    assert read_text("007 008\n008 009\n009 010\n").labels == ("007", "008", "009", "010")


def test_a_header_that_could_be_an_edge_is_pointed_out(read_text, caplog):
    text = "actor,friend\nann,bob\nbob,cy\n"
    assert (len(read_text(text).labels), "--header" in caplog.text) == (5, True)
    assert read_text(text, header=True).labels == ("ann", "bob", "cy")


def test_the_directed_blogs_give_the_published_adjacency(data):
    found = read(data / "polblogs/edges_directed.txt", symmetrize="max").values.toarray()
    np.fill_diagonal(found, 0)
    np.testing.assert_array_equal(found, read(data / "polblogs/adjacency.mtx").values.toarray())


def chain(count):
    return [(f"n{i}", f"n{i + 1}", i % 5 + 1) for i in range(count)]


@pytest.mark.parametrize("count", [4, 300])
@pytest.mark.parametrize(
    ("header", "line", "used", "left_out"),
    [
        ("", "{0} {1} {{'weight': {2}, 'kind': 'work, mostly'}}", "weight", "kind"),
        ("", "{0},{1},{{'since': 2020, 'weight': np.float64({2})}}", "weight", "since"),
        ("", "{0}\t{1}\t{{'since': 2020}}", None, "since"),
        ("source,target,timestamp\n", "{0},{1},17000000{3}", None, "timestamp"),
        ("who,whom,year\n", "{0},{1},19{3}", None, "year"),
        ("# source target time\n", "{0} {1} 17{3}", None, "time"),
        ("time;to;count;from;Edge weight\n", "17{3};{1};9;{0};{2}", "Edge weight", "time, count"),
        ("weight,who,whom\n", "{2},{0},{1}", "weight", None),
        ('"from" "to" "weight"\n', '"{3}" "{0}" "{1}" {2}', "weight", None),  # R's write.table
        ('"V1" "V2" "V3"\n', '"{3}" "{0}" "{1}" {2}', "V3", None),
        ('"who" "whom"\n', '"{3}" "{0}" "{1}"', None, None),
        (",who,whom,value\n", "{3},{0},{1},{2}", "value", None),
        ("", "{0} {1} {2}", "column 3", None),
        ("", "{0} {1} friend", None, "column 3"),
    ],
)
def test_a_column_is_a_weight_only_if_headed_so_or_not_at_all(read_text, count, header, line, used, left_out):
    edges = chain(count)
    found = read_text(header + "\n".join(line.format(*edge, i + 1) for i, edge in enumerate(edges)))
    assert links(found) == both_ways((a, b, weight if used else 1) for a, b, weight in edges)
    said = f"The edges' weights are from {used}." if used else "Each edge has weight 1."
    assert found.notes == (said, f"Left out: {left_out}.")[: 1 + bool(left_out)]


def test_the_weight_can_be_chosen_and_must_be_where_two_columns_claim_it(read_text):
    text = "from,to,count,score,km\na,b,2,3,4\nb,c,2,3,4\n"
    with pytest.raises(ValueError, match=r"count, score.*--weight"):
        read_text(text)
    assert [links(read_text(text, weight=name))["a", "b"] for name in ("km", "4", "none")] == [4, 3, 1]
    with pytest.raises(ValueError, match="one of: count, score, km, none"):
        read_text(text, weight="miles")


@pytest.mark.parametrize("place", [0, 5, 60, 300])
@pytest.mark.parametrize(("separator", "remark"), [(" ", "# end"), (" ", '%a "b'), (",", "# a,b"), ("\t", "#end")])
def test_a_comment_is_skipped_wherever_it_stands(read_text, place, separator, remark):
    lines = [separator.join(edge[:2]) for edge in chain(300)]
    lines.insert(place, remark)
    assert links(read_text("\n".join(lines))) == both_ways((a, b, 1) for a, b, _ in chain(300))


@pytest.mark.parametrize("separator", " ,")
def test_a_long_preamble_of_comments_does_not_hide_the_edges(read_text, separator):
    text = "# a licence, line by line\n" * 500 + "\n".join(separator.join(edge[:2]) for edge in chain(9))
    assert links(read_text(text)) == both_ways((a, b, 1) for a, b, _ in chain(9))


def test_a_hashtag_or_a_quoted_mark_is_a_node(read_text):
    assert read_text("#a,#b\n#b,#c\n#c,#d\n#d,#a\n").labels == ("#a", "#b", "#c", "#d")
    assert read_text('"# a" b\nb c\nc d\nd "# a"\n').labels == ("# a", "b", "c", "d")


@pytest.mark.parametrize("stacked", [False, True])
def test_parquet_may_list_edges(tmp_path, stacked):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame(EDGES, columns=["from", "to", "weight"])
    (frame.set_index(["from", "to"]) if stacked else frame).to_parquet(tmp_path / "e.parquet")
    assert links(read(tmp_path / "e.parquet")) == both_ways(EDGES)
