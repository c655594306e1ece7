"""An Exchange works on each imitated static host, and `build` warns of the hosts' limits."""

import re
import shutil
from typing import get_args
from urllib.parse import urldefrag, urljoin

import pytest

from cartex.builder import static_hosts
from cartex.builder.static_hosts import limit_warnings
from cartex.registry.layout import Config
from support import made
from support.outside import ROOT
from support.static_hosts import STATIC_HOSTS, hosted, object_store


@pytest.fixture(scope="module")
def partial_mirror(starter, tmp_path_factory):
    """A function that returns a copy of the starter with none of the files that hosts treat oddly."""
    unusual = shutil.ignore_patterns("*.html", ".*")
    return lambda: shutil.copytree(starter, tmp_path_factory.mktemp("copy") / "x", ignore=unusual)


@pytest.mark.parametrize("host", STATIC_HOSTS)
def test_search_install_and_mirror(cli, starter, partial_mirror, host):
    copy = partial_mirror()
    with hosted(host, starter) as server:
        cli("source", "add", "team", server.url)
        assert "commit-messages" in cli("search", "commit", "--in", "team").out
        cli("install", "org.example.starter/commit-messages", "--dir", "skills")
        cli("mirror", "team", copy, "--repair")
    assert made.snapshot(copy) == made.snapshot(starter)


def test_a_copy_may_lack_nojekyll_but_not_change_it(cli, starter, tmp_path):
    copy = shutil.copytree(starter, "copy", ignore=shutil.ignore_patterns(".nojekyll"))
    cli("verify", copy)
    made.write(tmp_path / copy, {".nojekyll": "x"})
    assert cli("verify", copy, "--json", status=1).json["integrity"] == "tampered"


def test_an_object_store_denies_a_file_that_is_missing(cli, team):
    team.release()
    next(team.build().rglob("*.acx")).unlink()
    with hosted(object_store, team.out) as server:
        assert "file-missing" in cli("mirror", server.url, "copy", status=1).err


def test_no_link_needs_an_index_document(starter):
    links = {
        urldefrag(urljoin(page.as_uri(), link)).url.partition("?")[0]
        for page in starter.rglob("*.html")
        for link in re.findall(r'<(?:a|link) [^>]*?href="([^":#][^":]*)"', page.read_text())
        if page.name != "404.html"
    }
    assert len(links) > 50
    assert links - {path.as_uri() for path in starter.rglob("*") if path.is_file()} == set()


def warnings(sizes, **settings):
    return [finding.message for finding in limit_warnings(Config.read(settings), sizes)]


@pytest.mark.parametrize(
    ("host", "count", "path", "size", "said"),
    [
        ("github-pages", 8, "{}", 10**8, "800,000,000 bytes in all, which is near"),
        ("gitlab-pages", 11, "{}", 10**8, "1,100,000,000 bytes in all, which is over"),
        ("gitlab-pages", 40_000, "{}/a/b/c", 1, "160,000 files and folders, which is near"),
        ("cloudflare-pages", 16_000, "{}", 1, "16,000 files, which is near"),
        ("cloudflare-pages", 1, "{}", 26 << 20, "in one file, which is over"),
        ("netlify", 43_200, "a/{}", 1, "43,200 files in one folder, which is near"),
    ],
)
def test_each_limit_is_warned_of(host, count, path, size, said):
    sizes = {path.format(number): size for number in range(count)}
    (message,) = warnings(sizes, static_host=host)
    assert said in message
    assert any(each.startswith(message) for each in warnings(sizes))
    assert warnings(sizes, static_host="other") == []
    assert warnings(dict(list(sizes.items())[: count // 2]) or {"a": 1}, static_host=host) == []


def test_the_address_names_the_host():
    assert warnings({"a": 26 << 20}, url="https://team.github.io/skills/") == []
    assert len(warnings({"a": 26 << 20}, url="https://team.pages.dev")) == 1


def test_build_warns_and_still_builds(team, monkeypatch):
    monkeypatch.setattr(static_hosts, "_WARNING_SHARE", 0)
    ran = team.run("build", "--out", team.out, "--json")
    assert {finding["code"] for finding in ran.json["findings"]} == {"static-host-limit"}
    assert "Cloudflare Pages" in ran.err


def test_the_settings_and_the_manual_have_every_host_and_limit():
    manual = (ROOT / "site/docs/reference/static-hosts.md").read_text()
    names = get_args(get_args(Config.model_fields["static_host"].annotation)[0])
    assert set(names) == set(static_hosts.STATIC_HOSTS)
    assert [name for name in names if f"`{name}`" not in manual] == []
