import json
import math
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from snowballstemmer.english_stemmer import EnglishStemmer

from benchmarks.relevance import load, ndcg, with_cartex
from cartex import Refused, SearchIndex
from cartex.core.base.tokens import estimate_tokens
from cartex.core.search.documents import Document
from cartex.core.search.indexing import write_index
from cartex.core.search.passages import passages
from cartex.core.search.stemming import stem
from support.outside import ROOT, sample
from support.stems import STEMS

TEXTS = {
    "migrate": ("Database migrations", "Plan each migration, then roll back safely."),
    "ru": ("Релиз", "Нужно проверить миграции базы данных и её схему."),
    "zh": ("发布", "发布前必须备份数据库。"),
    "cafe": ("Menu", "A Café in Zürich, on the Straße."),
    "cpp": ("Compilers", "Modern C++ and C# builds."),
    "c": ("Plain", "Old C code with a node and a snake in its case."),
    "node": ("Servers", "Node.js with snake_case names."),
    "review": ("review", "Short."),
    "many": ("Review review guide", "Review the review of a review, and back roll it."),
}
INDEX = SearchIndex.from_documents(
    {
        "id": name,
        "title": title,
        "text": text,
        "kind": "note" if name == "many" else "skill",
        "tags": [name],
    }
    for name, (title, text) in TEXTS.items()
)


def found(query):
    return [hit.id for hit in INDEX.search(query)]


@pytest.mark.parametrize(
    ("query", "expected", "marked"),
    [
        ("migrating", "migrate", "migration"),
        ("migrati", "migrate", "migration"),
        ("mirgation ", "migrate", "migration"),
        ("nigration ", "migrate", "migration"),
        ("safley ", "migrate", "safely"),
        ("paln ", "migrate", "Plan"),
        ("миграция", "ru", "миграции"),
        ("数据库", "zh", "数据库"),
        ("库", "zh", "库"),
        ("CAFE", "cafe", "Café"),
        ("zu\u0308rich", "cafe", "Zürich"),
        ("strasse", "cafe", "Straße"),
        ("c++", "cpp", "C++"),
        ("c#", "cpp", "C#"),
        ("node.js", "node", "Node.js"),
        ("snake_case", "node", "snake_case"),
    ],
)
def test_what_is_found_and_marked(query, expected, marked):
    hit = INDEX.search(query)[0]
    assert hit.id == expected
    assert f"**{marked}**" in hit.snippet


IDENTIFIERS = {
    "parseConfigFile": "parse config file",
    "HTTPServer": "http server",
    "snake_case": "snake case",
    "kebab-case": "kebab case",
    "v2.1": "v2 1",
}


@pytest.mark.parametrize(("identifier", "words"), IDENTIFIERS.items())
def test_an_identifier_is_found_by_its_words_and_as_a_whole(identifier, words):
    whole = {"id": "whole", "text": f"Call {identifier} first."}
    apart = {"id": "apart", "text": f"Call {words} first."}
    both = SearchIndex.from_documents([apart, whole])
    for query in (identifier, identifier.lower()):
        hit = both.search(query)[0]
        assert (hit.id, hit.snippet) == ("whole", f"Call **{identifier}** first.")
    for word in words.split():
        assert {hit.id for hit in both.search(f"{word} ")} == {"whole", "apart"}
    assert [hit.id for hit in SearchIndex.from_documents([apart]).search(identifier)] == ["apart"]


def test_a_known_name_in_camel_case_is_not_split():
    index = SearchIndex.from_documents(
        [{"id": "slides", "text": "PowerPoint"}, {"id": "other", "text": "a point"}]
    )
    assert [hit.id for hit in index.search("PowerPoint")] == ["slides"]


def test_neighbouring_words_count_for_more_in_a_description():
    index = SearchIndex.from_documents(
        [
            {"id": "apart", "description": "Request a review, pull data"},
            {"id": "together", "description": "Review data, pull request"},
        ]
    )
    assert [hit.id for hit in index.search("pull request")] == ["together", "apart"]


SKILLS = SearchIndex.from_documents(
    {"id": name, "title": name, "description": description, "text": text}
    for name, description, text in [
        ("changelog", "Write release notes from commits.", "Mention the zebra. Zebra, zebra."),
        ("deploy-eu", "Deploy the service to a cluster.", ""),
        ("deploy-us", "Deploy the service to a cluster.", ""),
    ]
)


@pytest.mark.parametrize(
    ("request_", "winner", "reason"),
    [
        ("write the release notes", "changelog", "It matches"),
        ('release notes "v9"', "changelog", "It matches"),
        ("deploy-us", "deploy-us", "It matches"),
        ("deploy the service", None, "equally well"),
        ("write a sad poem about autumn leaves", None, "too little"),
        ("zebra", None, "nothing about this"),
        ("xylophone", None, "No skill"),
        ("", None, "No skill"),
    ],
)
def test_route_gives_the_clear_winner_or_none(request_, winner, reason):
    hit = SKILLS.route(request_)
    assert (hit and hit.id) == winner
    assert reason in SKILLS.choose(request_).reason


@pytest.mark.parametrize(
    ("body", "winner"),
    [("Be brief.", "changelog"), ("Be brief. " * 300, None)],
    ids=["short", "long"],
)
def test_only_a_short_skill_wins_a_wordy_request_by_its_description(body, winner):
    skills = SearchIndex.from_documents(
        [
            {"id": "changelog", "description": "Write release notes from commits.", "text": body},
            {"id": "deploy", "description": "Deploy the service to a cluster."},
        ]
    )
    hit = skills.route("Friday's meeting needs release notes covering recent commits, in Spanish")
    assert (hit and hit.id) == winner


def test_a_quotation_in_a_sentence_is_not_required():
    assert found('why does it say "safely roll" to me')[0] == "migrate"


def test_an_exact_name_comes_first():
    assert (found("Review"), found("reviewing ")) == (["review", "many"], ["many", "review"])


def test_phrases_and_filters_narrow():
    assert sorted(found("roll back")) == ["many", "migrate"]
    assert found('"roll back"') == ["migrate"]
    assert "many" in found(
        'a pasted paragraph that happens to say "roll back" is not asking for only that phrase'
    )
    assert found("review kind:note") == found("tag:many") == ["many"]
    assert found("review kind:note tag:review") == []


@pytest.mark.parametrize(
    "query", ["", "xylophone", "the of ", "!!!", "kind:note xylophone", '"safely roll"']
)
def test_no_match_gives_no_results(query):
    assert found(query) == []


@given(st.text(max_size=30) | st.text('"*:()\\-+#_. kindtagreview数', max_size=30))
def test_any_query_is_valid_and_each_score_adds_up(query):
    for hit in INDEX.search(query):
        assert math.isclose(
            hit.score, sum(reason.score for reason in hit.explanation), abs_tol=1e-4
        )
        json.dumps(hit.to_json())


def test_feedback_adds_no_hit_and_the_limit_changes_no_order():
    index = SearchIndex.from_documents(
        {"id": n, "title": "", "text": f"wing lift drag {'alpha ' * (n % 4)}{'beta ' * (n % 3)}"}
        for n in range(60)
    )
    hits = index.search("alpha beta gamma delta omega ", 60)
    assert {hit.id for hit in hits} == {n for n in range(60) if n % 12}
    assert any(reason.how == "feedback" for reason in hits[0].explanation)
    assert [hit.id for hit in index.search("alpha beta gamma delta omega ", 3)] == [
        hit.id for hit in hits[:3]
    ]


def test_cranfield_relevance():
    documents, queries, gains = load(sample("cranfield"))
    assert ndcg(with_cartex(documents), queries, gains) >= 0.41


def test_a_query_reads_few_files():
    documents = [
        Document(n, f"name{n}", body=(("", f"common w{n % 97}x v{n}y"),)) for n in range(2101)
    ]
    after, read = {}, []
    index = SearchIndex(
        write_index(documents, after.__setitem__),
        lambda names: read.extend(names) or map(after.get, names),
    )
    assert [hit.id for hit in index.search("v2100y ")] == [2100]
    assert len(read) < 10
    assert len(index.search("w63x ", 100)) == 22


def test_a_file_that_is_not_the_one_named_is_refused():
    files = {}
    top = write_index([Document(1, "safe")], files.__setitem__)
    with pytest.raises(Refused, match="not the file"):
        SearchIndex(
            top, lambda names: [files[name].replace(b"safe", b"evil") for name in names]
        ).search("safe")


@pytest.mark.parametrize("has_pystemmer", [True, False])
def test_each_script_gets_the_same_stems_with_or_without_pystemmer(has_pystemmer):
    hide_pystemmer = "" if has_pystemmer else "sys.modules['Stemmer'] = None"
    script = f"""if True:
        import json, sys
        {hide_pystemmer}
        from cartex.core.search.stemming import stem
        print(json.dumps([stem(word) for word in json.load(sys.stdin)]))"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script], input=json.dumps(list(STEMS)), text=True
    )
    assert json.loads(printed) == list(STEMS.values())


def test_the_device_stems_english_as_the_browser_does():
    words = {w for p in ROOT.glob("site/docs/*/*.md") for w in re.findall("[a-z]+", p.read_text())}
    endings = ("", "s", "ed", "ingly", "ational", "ist", "é")
    words = [word + ending for word in sorted(words) for ending in endings]
    assert list(map(stem, words)) == EnglishStemmer().stemWords(words)


@given(st.text("ab 数。.\n`", max_size=300))
def test_passages_fit_and_lose_nothing(text):
    cut = [passage for _, passage in passages(text, 24)]
    assert "".join("".join(cut).split()) == "".join(text.split())
    assert max(map(estimate_tokens, cut), default=0) <= 24
