"""Free text and skewed numbers as features."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from pyg_gcn import InputError, inspect, load, train
from pyg_gcn.data.encode import sentences
from pyg_gcn.data.encode.numbers import NumberEncoder
from pyg_gcn.data.encode.text import TextEncoder
from pyg_gcn.data.tables.column import Column
from tests.pipeline import job, people

TOPICS = {"red": "baking", "green": "gardening", "blue": "sailing"}


def column(cells):
    return Column(pd.Series(cells), "c", "a table")


@given(st.lists(st.text("abcé ,", max_size=20), min_size=4, max_size=12))
def test_text_is_scikit_learns_tf_idf(cells):
    cells = [*cells, "ab cab", "cab"]
    train = np.arange(2, len(cells))
    encoder = TextEncoder.fit(column(cells), train)
    plain = [" ".join(cell.replace(",", " ").split()) for cell in cells]

    def pieces(text):
        words = [f" {word} " for word in text.split()]
        return [w[i : i + n] for w in words for n in (3, 4) for i in range(len(w) - n + 1)]

    expected = [
        TfidfVectorizer(analyzer=cut, vocabulary=terms, sublinear_tf=True)
        .fit([plain[i] for i in train])
        .transform(plain)
        .toarray()
        for cut, terms in ((str.split, encoder.words), (pieces, encoder.pieces))
    ]
    found = encoder.encode(column(cells)).toarray()
    np.testing.assert_allclose(found, np.hstack(expected), atol=1e-6)


def test_words_in_other_scripts():
    assert column(["दिल, दाल", "", "喜欢 tea"]).words.to_frame().to_records().tolist() == [
        *[(0, "दिल"), (0, "दाल")],
        *[(2, "喜"), (2, "欢"), (2, "tea")],
    ]
    assert column([f"我喜欢{chr(0x4E00 + i)}" for i in range(60)]).type == "text"


def with_bios():
    """No edge says anything, and each text has one telling word."""
    edges, nodes = people(180)
    edges["target"] = np.random.default_rng(0).permutation(edges["target"])
    nodes["bio"] = [f"fond of {TOPICS[team]} since {i}" for i, team in enumerate(nodes.team)]
    return {"source": edges, "nodes": nodes}


def bio_job(out, **keys):
    data = {"target": "team", "features": "bio", **keys}
    return job(out, data=data, model={"residual": True})


def test_an_unseen_word_counts_as_its_like_and_explain_names_it(tmp_path):
    tables = with_bios()
    run = load(train(bio_job(tmp_path), data=tables).path)
    tables["nodes"].loc[tables["nodes"].team == "green", "bio"] = "fond of gardeners"
    assert run.predict(tables).prediction.eq(run.predict(tables).target).mean() > 0.9
    features = run.explain("p70", tables).features
    assert features.feature[0] == "bio has gardeners"
    assert features.feature.str.fullmatch(r"bio has \w+").all()


def test_a_bar_in_a_few_titles_makes_no_tags():
    tables = with_bios()
    tables["nodes"].loc[:5, "bio"] += " | official"
    tables["nodes"]["bio"] = tables["nodes"].bio.str.replace("fond of |since ", "", regex=True)
    assert "  text: 'bio'" in inspect(bio_job("unused"), data=tables)


def save_text_model(folder, seed):
    """Random vectors for a few words, in the layout of any sentence-transformers model."""
    library = pytest.importorskip("sentence_transformers")
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = {word: i for i, word in enumerate(["?", *TOPICS.values()])}
    tokenizer = Tokenizer(models.WordLevel(words, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    weights = np.random.default_rng(seed).normal(size=(len(words), 12)).astype(np.float32)
    library.SentenceTransformer(modules=[StaticEmbedding(tokenizer, weights)]).save(str(folder))


def test_a_sentence_model_of_the_users(tmp_path):
    save_text_model(tmp_path / "model", seed=0)
    tables = with_bios()
    tables["nodes"].loc[3, "bio"] = ""
    run = train(bio_job(tmp_path / "run", text_model=str(tmp_path / "model")), data=tables)
    assert run.metrics["data"]["features"] == 12
    assert run.metrics["test"]["accuracy"] > 0.9
    assert load(run.path).explain("p0", tables).features.feature.tolist() == ["bio"]

    save_text_model(tmp_path / "model", seed=1)
    sentences._load.cache_clear()
    with pytest.raises(InputError, match="has changed since training"):
        load(run.path).predict(tables)
    with pytest.raises(InputError, match="no feature is text"):
        train(bio_job(tmp_path / "other", features="age", text_model="any"), data=tables)
    with pytest.raises(InputError, match="does not load"):
        train(bio_job(tmp_path / "other", text_model=str(tmp_path / "run")), data=tables)


@given(st.integers(0, 100))
def test_bins_of_a_skewed_column_add_up_to_its_rank(seed):
    random = np.random.default_rng(seed)
    amounts = np.append(random.lognormal(0, 2, 800), np.nan)
    encoder = NumberEncoder.fit(column(amounts), np.arange(801))
    encoded = encoder.encode(column(amounts))
    assert encoder.names(None) == [*["c"] * 17, "c is missing"]
    ranks = pd.Series(amounts[:-1]).rank(pct=True)
    np.testing.assert_allclose(encoded[:-1, 1:17].mean(axis=1) + 0.5, ranks, atol=1 / 16)
    assert encoded[-1].tolist() == [0] * 17 + [1]
    assert NumberEncoder.fit(column(random.normal(size=800)), np.arange(800)).width == 1
