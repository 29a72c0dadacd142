from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import eigenspike as es
from eigenspike.cli import main
from eigenspike.display import plots
from eigenspike.files.groups import read_groups
from eigenspike.networks.graphs import adjacency


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def status(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(list(arguments))
    return stopped.value.code


def test_both_libraries_give_the_matrix_and_names_that_networkx_does():
    graph = nx.MultiGraph(nx.les_miserables_graph())
    graph.add_edges_from([("Valjean", "Javert", {"weight": 0.5}), ("Myriel", "Myriel"), ("Cosette", "Myriel")])
    graph.add_node("nobody")
    other = igraph.Graph.from_networkx(graph, vertex_attr_hashable="name")
    for each in (graph, other):
        assert adjacency(each).labels == tuple(graph)
        assert (adjacency(each).values.toarray() == nx.to_numpy_array(graph)).all()
    assert es.denoise(other).communities().equals(es.denoise(graph).communities())


def test_results_carry_the_nodes_names_whatever_they_are():
    graph = nx.relabel_nodes(nx.barbell_graph(7, 0), {0: ("a", 1), 1: "b", 2: frozenset({3}), 3: 2.5})
    fit = es.denoise(graph)
    assert list(fit.communities().index) == list(fit.embedding().index) == list(graph)
    assert fit.entries("b", 7) > fit.entries("b", 13) - 1e-12
    assert isinstance(es.denoise(igraph.Graph.Famous("Zachary")).communities(), np.ndarray)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (nx.DiGraph([(0, 1)]), r"to_undirected\(\).*es\.pca"),
        (igraph.Graph([(0, 1)], directed=True), r"as_undirected.*es\.pca"),
        (nx.Graph(), "no nodes"),
        (nx.Graph([("a", "b", {"weight": "strong"})]), "'a' to 'b' has the weight 'strong'"),
    ],
)
def test_a_graph_that_cannot_be_used_gets_the_cause_and_the_remedy(graph, message):
    with pytest.raises(ValueError, match=message):
        es.denoise(graph)


@pytest.mark.parametrize("graph", [nx.empty_graph(9), nx.path_graph(2), nx.star_graph(30), nx.complete_graph(12)])
def test_a_graph_with_no_groups_to_find_has_one(graph):
    assert not es.denoise(graph).communities().any()


def test_the_command_writes_communities_of_a_directed_graphs_mean_and_colours_its_report():
    graph = nx.relabel_nodes(nx.planted_partition_graph(3, 30, 0.3, 0.01, seed=0, directed=True), "n{}".format)
    nx.write_edgelist(graph, "edges.txt", data=False)
    Path("labels.csv").write_text("node,team\n" + "".join(f"n{i},team {i // 45}\n" for i in range(80)))
    start = ["denoise", "edges.txt", "--symmetrize", "mean"]
    assert not status(*start, "--communities", "out.csv", "--report", "own.html")
    assert not status(*start, "--report", "given.html", "--colour-by", "labels.csv")
    found = pd.read_csv("out.csv", index_col=0)["community"][list(graph)].to_numpy().reshape(3, 30)
    assert sorted(np.unique(row).tolist() for row in found) == [[0], [1], [2]]
    assert Path("own.html").read_text().split("Embedding")[1] != Path("given.html").read_text().split("Embedding")[1]
    for wrong in (
        ["--colour-by", "labels.csv"],
        ["--colour-by", "labels.csv", "--report", "r.html", "--communities", "labels.csv"],
    ):
        assert status(*start, *wrong)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("name,group\nc,\nb,y\nz,w\na,x\n", ("a", "b", "c")),
        ("\ufeffa\tx\t1\r\nb\ty\t2\r\nc\tNA\t3\r\n", ("a", "b", "c")),
        ("a;x\nb;y\nc;v\nc;w\n", ("a", "b", "c")),
        ("group\nx\ny\nNA\n", ("a", "b", "c")),
        ("index,label\n0,x\n1,y\n2,\n", ("a", "b", "c")),
        ("1 y\n0 x\n", None),
        ("1,x\n2,y\n3,\n", None),
        ("id,g\n1,y\n2,x\n3,\n", (2, 1, 3)),
        ("#FID IID pop\nf b y\nf a x\n", (("f", "a"), ("f", "b"), ("f", "c"))),
        ("b y\na x\n", (("f", "a"), ("f", "b"), ("f", "c"))),
    ],
)
def test_groups_are_read_as_people_write_them(text, labels):
    Path("groups.csv").write_text(text, encoding="utf-8", newline="")
    assert read_groups(Path("groups.csv"), labels, 3) == ["x", "y", None]


@pytest.mark.parametrize(("text", "message"), [("p,x\nq,y\n", "such as 'a'"), ("x\ny\n", "2 lines for 3 rows")])
def test_groups_that_match_no_row_are_refused(text, message):
    Path("groups.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_groups(Path("groups.csv"), ("a", "b", "c"), 3)


def test_the_legend_keeps_the_users_text_and_greys_the_smallest_groups():
    groups = ["$x^$"] * 5 + ["_hidden"] * 4 + [None] + list(range(30))
    figure = plots.embedding(np.random.default_rng(0).random((40, 2)), plots.blank_figure().add_subplot(), groups)
    figure.savefig("plot.png")
    names = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert [*names[:2], names[-1]] == ["$x^$ (5)", "_hidden (4)", "others (15)"]
