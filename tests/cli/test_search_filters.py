"""The filters on licences and facts, and which version of an artifact a search finds."""

import shutil

import pytest

from support import made
from support.outside import ROOT
from support.search_catalog import FILTER_CASES, build_catalog


@pytest.fixture(scope="module")
def exchange(tmp_path_factory):
    return build_catalog(tmp_path_factory.mktemp("catalog"))


@pytest.mark.parametrize(("query", "expected"), FILTER_CASES.items())
def test_a_filter_narrows_a_search_or_stands_alone(cli, exchange, query, expected):
    assert {hit["id"] for hit in cli("search", query, "--in", exchange, "--json").lines} == expected


def test_a_list_that_is_cut_short_says_so(cli, exchange):
    assert "--limit" in cli("search", "license:isc", "--in", exchange).err
    assert cli("search", "license:isc", "--in", exchange, "--limit", 13).err == ""


def test_the_filters_work_inside_a_cartridge(cli, exchange):
    (file,) = exchange.glob("data/artifacts/**/installer/*/cartridge.acx")
    assert cli("search", "host:example.org", "--in", file, "--json").json["id"] == "installer"
    assert cli("search", "host:example.net", "--in", file, "--json").lines == []


def test_a_filter_that_cannot_be_answered_is_never_an_empty_result(cli, exchange, tmp_path):
    assert "download-and-run" in cli("search", "has:scripts", "--in", exchange, status=2).err
    old = shutil.copytree(ROOT / "tests/released/d540151/files/exchange", tmp_path / "old")
    assert "older Cartex" in cli("search", "host:example.org", "--in", old, status=2).err


def test_a_pre_release_is_current_only_without_a_stable_version(cli, exchange):
    hits = cli("search", "notes draft", "--in", exchange, "--json").lines
    assert {(hit["id"], hit["version"]) for hit in hits} == {
        ("notes", "1.0.0"),
        ("draft", "0.1.0-alpha"),
    }
    for name in ("feed.xml", "catalog/index.html", "llms.txt"):
        text = (exchange / name).read_text()
        assert ("notes/1.0.0" in text, "0.1.0-alpha" in text, "rc.1" in text) == (True, True, False)
    page = exchange / f"artifacts/cartridge/{made.PUBLISHER}/notes/2.0.0-rc.1/index.html"
    assert "This is a pre-release." in page.read_text()
