"""A table is read on evidence, or the reader stops and names a key. A slash ends a line."""

import numpy as np
import pandas as pd
import pytest

from pyg_gcn import InputError, inspect
from tests.prepared import dataset_of, edges_of

RING = ["ann-bob", "ann-dee", "bob-cy", "cy-dee"]
TRIPLES = "ann likes bob/bob likes cy/cy likes dee/dee likes ann"


def lines(text):
    return text.replace("/", "\n") + "\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TRIPLES, RING),
        ("subject,predicate,object/" + TRIPLES.replace(" ", ","), RING),
        ("ann likes bob/bob hates cy/cy knows dee/dee likes ann", RING),
        ("a,type,b,n/ann,x,bob,1/bob,y,cy,1/cy,x,dee,1/dee,x,ann,2", RING),
        ("1 likes 2/2 likes 3/3 likes 1", ["1-2", "1-3", "2-3"]),
        ("901\tp1\t|\tp2/902\tp2\t|\tp3/903\tp3\t|\tp4", ["p1-p2", "p2-p3", "p3-p4"]),
        ("2024-01-31,ann,bob/2024-02-01,bob,cy", ["ann-bob", "bob-cy"]),
        ("0.5,1,2/0.7,2,3", ["1-2", "2-3"]),
        ("node1,node2,start,end/ann,bob,2019,2021", ["ann-bob"]),
        ("name,friend,start,end/ann,bob,2019,2021", ["ann-bob"]),
        ("name,friend,from,to/ann,bob,2019,2021/bob,cy,2020,2021", ["ann-bob", "bob-cy"]),
        ("from,to,start,end/1,2,2019,2021/2,3,2020,2021", ["1-2", "2-3"]),
        (":START_ID(Person),role,:END_ID(Movie)/keanu,Neo,tt01", ["keanu-tt01"]),
        ("fromName,fromRegion,toName/ann,north,bob/cy,south,dee", ["ann-bob", "cy-dee"]),
        ("flight,from_port,to_port/SK1,OSL,CPH/SK2,CPH,ARN", ["ARN-CPH", "CPH-OSL"]),
        ("home,away,score1,score2/ajax,psv,1,2/psv,az,2,1", ["ajax-psv", "az-psv"]),
        ("rating,user,item/5,u1,i1/3,u2,i1", ["i1-u1", "i1-u2"]),
        ("drug,relation,disease/100,1,501/100,0,502", ["100-501", "100-502"]),
        # Plain edge lists, with or without a weight or a time.
        ("1 2 1/1 3 2/1 4 3", ["1-2", "1-3", "1-4"]),
        ("1 2 1/2 3 1/3 1 2", ["1-2", "1-3", "2-3"]),
        ("0 1 5/1 2 3/2 3 4/3 4 1", ["0-1", "1-2", "2-3", "3-4"]),
        ("1 5 2/2 6 NA/2 7 1", ["1-5", "2-6", "2-7"]),
        ("u1,i1,$5.20/u2,i1,$7/u3,i1,$9", ["i1-u1", "i1-u2", "i1-u3"]),
        ("0 1/1 2", ["0-1", "1-2"]),
        ("6,2,4,1289241912/6,5,2,1289241942", ["2-6", "5-6"]),
        ("ann bob 2024-01-31/cy dee 2024-02-01", ["ann-bob", "cy-dee"]),
        ("u1,i1,train/u2,i2,train/u3,i3,test", ["i1-u1", "i2-u2", "i3-u3"]),
        # Headers.
        ("user,item/ann,tea/bob,jam", ["ann-tea", "bob-jam"]),
        ("node_id\tnode_id/1\t2/2\t3", ["1-2", "2-3"]),
        ("#node1 node2 score/ann bob 0.5/bob cy 0.7", ["ann-bob", "bob-cy"]),
        ("# an export/#from,to/ann,bob", ["ann-bob"]),
        ("word_a,word_b/cat,dog/height,weight/up,down", ["cat-dog", "down-up", "height-weight"]),
        ("cat,dog/head,tail/dog,up", ["cat-dog", "dog-up", "head-tail"]),
        ("Contacts, 2024/source,target/ann,bob", ["ann-bob"]),
        (",0,1/0,5,6/1,6,7/2,7,8", ["5-6", "6-7", "7-8"]),
        ('"from" "to"/"1" "ann" "bob"/"2" "bob" "cy"', ["ann-bob", "bob-cy"]),
        ("from,to/ann,bob,5/ann,cy,2", ["ann-bob", "ann-cy"]),
        ("0,1,2/ann,bob,1/bob,cy,2", ["ann-bob", "bob-cy"]),
        ("| from | to |/|---|:--|/| ann | bob |", ["ann-bob"]),
        ("#Gene A\tGene B\tscore/0\t1\t1/1\t2\t1/2\t3\t2/5\t6\t1", ["0-1", "1-2", "2-3", "5-6"]),
        ("caller,callee,start,end/a,b,19:16,14:10/b,c,9:00,9:30", ["a-b", "b-c"]),
        ("src,2,3,4/1,1,1,0/2,0,1,0/3,0,0,1", ["1-2", "1-3", "2-3", "3-4"]),
        ("1.0000000e+00 1.2000000e+01/1.2000000e+01 3.0000000e+00", ["1-12", "12-3"]),
        # Marks.
        ("source,target/ann,#101/#101,bob/bob,cy", ["#101-ann", "#101-bob", "bob-cy"]),
        ('source,target/"#101",bob/bob,cy', ["#101-bob", "bob-cy"]),
        ("#Directed graph/1 2/#9 10/2 3", ["1-2", "2-3"]),
        ("```csv/source,target/a,b/```", ["a-b"]),
        # Ids.
        ("source,target/1,2.0/2,3.0/3,1.0", ["1-2", "1-3", "2-3"]),
        ("source,target/1.0,1.1/1,1.1", ["1-1.1", "1.0-1.1"]),
        ("source,target/Jos\u00e9,ann/bob,Jose\u0301", ["Jos\u00e9-ann", "Jos\u00e9-bob"]),
    ],
)
def test_the_right_edges(read, text, expected):
    assert sorted(edges_of(read(lines(text)))) == expected


def test_a_header_that_is_stated_is_the_first_row(read):
    text = lines("first,second/cat,dog/height,weight/up,down")
    assert sorted(edges_of(read(text, header=True))) == ["cat-dog", "down-up", "height-weight"]


def test_a_header_in_a_comment_names_the_weight(read):
    assert edges_of(read("# source target weight\n1 2 0.5\n")) == {"1-2": 0.5}
    assert edges_of(read("#node1\tnode2\tscore\na\tb\t0.5\n", weight="score")) == {"a-b": 0.5}


def test_asking_for_a_target_does_not_make_an_edge_a_header(read):
    with pytest.raises(InputError, match=r"data\.header"):
        read(lines("ann,bob/cy,dee"), lines("id,team/ann,a/bob,a/cy,b/dee,b"), target="team")


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("901 1 2/902 2 3/903 3 4/904 4 1", r"'data\.endpoints=\[1,2\]'"),
        ("ann likes tea/bob likes jam/cy likes rum", r"data\.endpoints"),
        (
            "who,shop,referrer,n/ann,s1,bob,1/bob,s2,cy,2",
            r"data\.endpoints",
        ),
        ("fromLand,fromName,toLand,toName,n/no,ann,no,bob,1/no,cy,se,dee,2", r"data\.endpoints"),
        ("edge,kind,start,end/7,a,1,2/9,b,2,3", r"data\.endpoints"),
        ("1 2 3 4/2 3/3 4 1/4 1", r"data\.layout"),
        ("1 2/2 3/3 4/4 1 2 3", r"data\.layout"),
        ("ann bob cy/bob cy ann/cy ann bob", r"data\.layout"),
        ("0 1 2/3 0 4/5 6 0", r"data\.layout"),
        ("0 1 0 0 1 1/1 0 0 1 1 0/0 0 1 1 0 1", r"data\.endpoints"),
        ("source,target/ann,bob/#zed,cy", r"row 3.*data\.comments"),
        ("node1,node2/node2,node3", r"data\.header"),
        ("from to/7 1 2/9 2 3", "one name fewer"),
        (",party,lunch,talk/ann,1,0,1/bob,0,1,1", r"data\.layout=matrix"),
        (",a,b,Total/a,0,1,1/b,1,0,1", "looks like totals"),
        (",a,b,c/a,,x,/b,x,,x/c,,x,", "found 'x'.*adjacency matrix"),
        ("gene1,gene2,source,target/p0,p1,survey,0/p1,p2,lab,1", r"data\.endpoints"),
        ("name,friend1,friend2,n/a,b,c,1/b,c,a,1", r"data\.layout"),
        ('from,to/a,"b; c"/b,"a; c"/c,a', r"data\.layout"),
        ("(0, 1)/(1, 2)/(0, 2)", "bracket"),
        ("from,to/a,a/b,b/c,c", r"data\.endpoints"),
        ("0 1 2 3 4 5 6 7 8 9/1 2 3 4 5 6 7 8 9 0", "two long rows"),
        ("12 11/" + "/".join(f"{i} {i + 1}" for i in range(11)), r"data\.header"),
        ("0,1/" + "/".join(f"{i},{i + 1}" for i in range(5, 20)), r"data\.header"),
        (",x,y,z/a,1,0,1/b,0,1,1/c,1,1,0", r"data\.layout=matrix"),
        ("order_id,buyer_id,shop_id/1,70,90/2,70,91/3,71,90", r"\[buyer_id,shop_id\]"),
        (",day1,day2,day3/a,1,0,1/b,0,1,1", r"data\.layout=matrix"),
        ("/".join(f"{200 + i},g0 (pp) g{i},pp" for i in range(12)), r"data\.endpoints"),
        ("root,1/1,2/1,3", r"data\.header"),
        ("a|b,c/d|e,f", r"data\.delimiter"),
        ('a,b/b,"Al/c,d/a,"Jo/e,f', "row 2: a quote opens"),
        ('a,b/b,"Al/c,d', "row 2: a quote opens"),
        ('a,b/b,"Al/c,d/a,Jo"/e,f', "stray quotes"),
        ("ann/bob,cy/cy,dee", "row 1"),
    ],
)
def test_without_evidence_it_stops(read, text, key):
    with pytest.raises(InputError, match=key):
        read(lines(text))


def test_numbered_triples_are_not_taken_for_weights(read):
    random = np.random.default_rng(0)
    ends, relations = random.integers(500, size=(2, 2000)), random.integers(5, size=2000)
    triples = pd.DataFrame({"a": ends[0], "b": relations, "c": ends[1]})
    with pytest.raises(InputError, match=r"data\.endpoints=\[0,2\]"):
        read(triples.to_csv(index=False, header=False))
    assert read(triples[["a", "c", "b"]].to_csv(index=False, header=False)).num_edges > 1900


@pytest.mark.parametrize("num_nodes", [200, 5000])
@pytest.mark.parametrize("first", ["row", "year", "time"])
def test_a_leading_number_is_not_taken_for_an_end(read, first, num_nodes):
    random = np.random.default_rng(0)
    leading = {
        "row": 9000 + random.permutation(900)[:800],
        "year": random.integers(2000, 2020, 800),
        "time": 1_700_000_000 + random.integers(300, size=800),
    }
    ends = random.integers(num_nodes, size=(2, 800))
    text = pd.DataFrame({first: leading[first], "i": ends[0], "j": ends[1]}).to_csv(index=False)
    with pytest.raises(InputError, match=r"data\.endpoints=\[i,j\]"):
        read(text)


def test_null_among_numbered_nodes(read):
    text = "from,to\n" + "".join(f"{i},{i // 3 or 'NULL'}\n" for i in range(1, 13))
    with pytest.raises(InputError, match=r"'NULL' could be an id.*data\.missing"):
        read(text)
    without, with_it = read(text, missing=[None]), read(text, missing=[])
    assert (without.num_nodes, with_it.num_nodes) == (12, 13)
    assert set(edges_of(with_it)) - set(edges_of(without)) == {"1-NULL", "2-NULL"}


def test_a_matrix_of_two_kinds_of_node(read):
    found = read(lines(",party,lunch/ann,1,0/bob,0,2/cy,0,0"), layout="matrix")
    assert (found.num_nodes, edges_of(found)) == (5, {"ann-party": 1, "bob-lunch": 2})


def test_prose_in_quoted_cells(read):
    prose = '"It was a dark night,\nand the ""rain"" fell on\n# all of the old roofs"'
    nodes = read("a,b\nb,c\n", f"id,bio\na,{prose}\nb,{prose}\nc,none at all\n").nodes
    assert nodes.columns.column("bio").text.iloc[1] == prose[1:-1].replace('""', '"')
    text = f"source,target,note\na,b,{prose}\nb,c,{prose}\n"
    assert sorted(edges_of(read(text))) == ["a-b", "b-c"]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("0,.5,.2/.5,0,.9/.2,.9,0", "012"),
        (",a,b,c/a,0,.5,.2/b,.5,0,.9/c,.2,.9,0", "abc"),
        ("who,c,a,b/a,.2,,.5/b,.9,.5,/c,,.2,.9", "abc"),
        ("a,b,c/0,.5,.2/.5,0,.9/.2,.9,0", "abc"),
        ("a,0,.5,.2/b,.5,0,.9/c,.2,.9,0", "abc"),
        ('"a" "b" "c"/"a" 0 .5 .2/"b" .5 0 .9/"c" .2 .9 0', "abc"),
        (",0,1,2/0,0,.5,.2/1,.5,0,.9/2,.2,.9,0", "012"),
        (",V1,V2,V3/a,0,.5,.2/b,.5,0,.9/c,.2,.9,0", "abc"),
        (",X7,X8,X9/7,0,.5,.2/8,.5,0,.9/9,.2,.9,0", "789"),
        (",7,8,9/7,0,.5,.2/8,.5,0,.9/9,.2,.9,0", "789"),
        ("0;0,5;0,2/0,5;0;0,9/0,2;0,9;0", "012"),
    ],
)
def test_adjacency_matrices(read, text, ids):
    a, b, c = ids
    expected = {f"{a}-{b}": 0.5, f"{a}-{c}": 0.2, f"{b}-{c}": 0.9}
    assert edges_of(read(lines(text))) == pytest.approx(expected)


def test_the_layout_key_settles_a_square(read):
    text = lines("0 1 2/3 0 4/5 6 0")
    assert edges_of(read(text, layout="matrix")) == {"0-1": 3, "0-2": 5, "1-2": 6}
    assert sorted(edges_of(read(text, layout="edges"))) == ["0-1", "0-3", "5-6"]
    with pytest.raises(InputError, match="is square"):
        read(lines("0 1/1 2/2 3/3 4"), layout="matrix")


def test_a_matrix_in_a_dataframe():
    frame = pd.DataFrame([[0, 2], [2, 0]], [7, 9], [7, 9])
    dataset = dataset_of(data=frame)
    assert (edges_of(dataset), dataset.nodes.index.tolist()) == ({"7-9": 2}, [7, 9])


def test_a_node_table_that_counts_from_another_number(read):
    with pytest.raises(InputError, match="one counts from 0 and the other from 1"):
        read(lines("0,1,1/1,0,0/1,0,0"), lines("id,team/1,a/2,a/3,b"))


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_named(read, encoding):
    content = "source,target\nZoë,José\n".encode(encoding)
    with pytest.raises(InputError, match=r"data\.encoding"):
        read(content)
    assert list(edges_of(read(content, encoding=encoding))) == ["José-Zoë"]
    with pytest.raises(InputError, match=r"data\.encoding: 'hex' is not one"):
        read(content, encoding="hex")


def test_inspect_shows_the_first_edges_and_what_is_unused(write):
    rows = "".join(f"n{i},knows,n{i + 1},{i / 2}\n" for i in range(1, 40))
    source = write("e.csv", f"source,kind,target,weight\n{rows}")
    summary = inspect({"task": "link", "data": {"source": source}})
    assert "first edges: 'n1' - 'n2' (0.5), 'n2' - 'n3' (1), 'n3' - 'n4' (1.5)\n" in summary
    assert "unused edge columns: 'kind'" in summary
