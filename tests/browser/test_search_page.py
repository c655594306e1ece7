"""The search page: its hits beside the core's, its filters and counts, and its address."""

import json
import random
import re

import pytest
from playwright.sync_api import expect

from cartex import SearchIndex
from cartex.core.search import layout
from cartex.core.search.stemming import stem
from support.outside import ROOT
from support.search_catalog import FILTER_CASES, build_catalog
from support.web import served

RANK = """async queries => {
    const { withIndex } = await import("./assets/search/index-files.js");
    const { rank } = await import("./assets/search/ranking.js");
    const numbers = async (index, query) => (await rank(index, query, ["kind:manual"])).numbers;
    return withIndex((index) => Promise.all(queries.map((query) => numbers(index, query))));
}"""
MANUAL = " ".join(path.read_text() for path in sorted(ROOT.glob("site/docs/*/*.md")))


@pytest.fixture(scope="module")
def exchange(tmp_path_factory):
    return build_catalog(tmp_path_factory.mktemp("catalog"))


@pytest.fixture(scope="module")
def catalog(exchange):
    with served(exchange) as url:
        yield url


def hits(page):
    return page.locator("[data-hit]").evaluate_all("cards => cards.map(card => card.dataset.hit)")


def loads_runtime(page):
    return any("/runtime/" in url for url in page.requested)


def random_queries(count):
    """Pieces of the manual, which start and end anywhere, some with a typo or in quotes."""
    rng, text = random.Random(0), MANUAL.encode("ascii", "ignore").decode()
    for _ in range(count):
        start = rng.randrange(len(text) - 80)
        query = text[start : start + rng.choice([3, 6, 12, 30, 80])]
        cut = rng.randrange(len(query))
        yield rng.choice([query, query, query[:cut] + query[cut + 1 :], f'"{query[:20]}"'])


def test_the_script_ranks_as_the_core_does(page, catalog, exchange):
    top = json.loads((exchange / "exchange.json").read_bytes())["search"]
    index = SearchIndex(
        top, lambda names: [(exchange / layout.file_path(name)).read_bytes() for name in names]
    )
    queries = [*FILTER_CASES, "Wídget", "widget-3", "readSkillText", "the", "constructor", "c++"]
    queries += filter(str.strip, random_queries(200))
    page.goto(catalog)
    rankings = dict(zip(queries, page.evaluate(RANK, queries), strict=True))
    assert rankings == {query: index.ranking(query, ["kind:manual"]).numbers for query in queries}
    assert sum(len(numbers) > 3 for numbers in rankings.values()) > 80
    assert not loads_runtime(page)


def test_the_script_stems_as_the_core_does(page, catalog):
    endings = ("", "s", "ed", "ies", "ingly", "eed", "ational", "ogist", "ative", "li", "ying", "l")
    words = sorted(set(re.findall("[a-z]{3,}", MANUAL)))
    words = [word + ending for word in words for ending in endings]
    page.goto(catalog)
    script = """async words => {
        const { stem } = await import("./assets/search/stem.js");
        return words.split(" ").map(stem).join(" ");
    }"""
    stems = page.evaluate(script, " ".join(words)).split()
    assert [pair for pair in zip(words, stems, strict=True) if pair[1] != stem(pair[0])] == []


def test_searching_and_reading_load_no_runtime(page, catalog, exchange, cli):
    page.goto(f"{catalog}index.html?q=widgte kind:cartridge")
    expect(page.locator("[data-hit] mark").first).to_have_text("widget")
    lines = cli("search", "widgte kind:cartridge", "--in", exchange, "--json").lines
    assert hits(page) == [line["id"] for line in lines]
    page.locator("[data-hit] a").first.click()
    page.locator("#search-box").focus()
    page.wait_for_load_state("networkidle")
    assert "/artifacts/" in page.url
    assert not loads_runtime(page)


def test_the_core_answers_a_query_in_another_alphabet(page, catalog):
    page.goto(f"{catalog}index.html?q=миграция&license=apache-2.0")
    expect(page.locator("[data-hit=counter] mark")).to_have_text("миграц")
    expect(page.locator("[name=has] option")).to_have_text(["any", "script (1)"])


def test_each_count_agrees_with_its_results(page, catalog):
    page.goto(f"{catalog}index.html?q=tool&kind=cartridge")
    expected = {
        "publisher": {"org.example": 13, "org.other": 1},
        "license": {"apache-2.0": 1, "isc": 12, "mit": 2},
        "has": {"download-and-run": 1, "host": 2, "script": 1},
    }
    for name, counts in expected.items():
        menu = page.locator(f"#filters [name={name}]")
        for value, count in counts.items():
            labels = ["any", *(f"{value} ({count})" for value, count in counts.items())]
            expect(menu.locator("option")).to_have_text(labels)
            menu.select_option(value)
            expect(page.locator("#search-summary")).to_contain_text(f"{count} result")
            expect(page.locator("[data-hit]")).to_have_count(min(count, 10))
        menu.select_option("")


def test_the_address_holds_the_query_the_filters_and_the_page(page, catalog):
    page.goto(f"{catalog}index.html")
    licence, summary = page.get_by_label("Licence"), page.locator("#search-summary")
    expect(licence).to_contain_text("isc (12)")
    page.keyboard.press("/")
    page.keyboard.type("tool")
    expect(summary).to_contain_text("for “tool”")
    licence.press("i")
    expect(summary).to_have_text("12 results for “tool”, page 1 of 2")
    first_page = hits(page)
    page.get_by_role("link", name="Next").press("Enter")
    expect(summary).to_be_focused()
    assert page.url.endswith("index.html?q=tool&license=isc&page=2")
    second_page = hits(page)
    assert len({*first_page, *second_page}) == 12

    page.reload()
    expect(summary).to_contain_text("page 2 of 2")
    assert (hits(page), licence.input_value()) == (second_page, "isc")
    page.go_back()
    expect(summary).to_contain_text("page 1 of 2")
    assert hits(page) == first_page
    page.go_back()
    expect(licence).to_have_value("")
    expect(page.locator("#search-box")).to_have_value("tool")


def test_an_empty_result_suggests_searches_that_have_results(page, catalog):
    page.goto(f"{catalog}index.html?q=widget <img src=x>&has=script&license=isc&page=9")
    expect(page.locator("#search-summary")).to_have_text("Nothing matches “widget <img src=x>”.")
    advice = page.locator("#search-advice li").first
    expect(advice).to_have_text("Remove the filter has:script (12 results)")
    advice.get_by_role("link").click()
    expect(page.locator("[data-hit]")).to_have_count(10)


def test_a_search_that_fails_says_so_and_can_be_tried_again(page, catalog):
    page.route("**/data/search/**", lambda route: route.fulfill(status=503))
    page.goto(f"{catalog}index.html?q=installer")
    expect(page.locator("#search-summary")).to_contain_text("The search failed.")
    page.unroute("**/data/search/**")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("[data-hit=installer]")).to_be_visible()
    page.problems = [problem for problem in page.problems if "503" not in problem]
