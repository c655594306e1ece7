"""The rules of hosted registries, each imitated by a proxy before a real registry."""

import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartex.core.base.coordinates import Coordinate
from cartex.oci.credentials import Credentials, stored_credentials
from cartex.oci.reference import Reference
from cartex.registry.oci_names import RELEASE_TAG, release_tag
from cartex.system import http
from support import made
from support.oci import PASSWORD, USER
from support.outside import run
from support.web import Reply

REVIEW = "cartridge_org.example_review_1.0.0"


def fault(status, code, detail="", **headers):
    return Reply(status, {"errors": [{"code": code, "detail": detail}]}, headers)


def repository_of(request):
    return re.match(r"/v2/(.*?)/(blobs|manifests|tags|referrers)/", request.path)[1]


def with_tokens(rule, token_server=lambda: Reply(200, {"token": "good"})):
    def meddle(request, forward):
        if request.path == "/token":
            return token_server()
        if request.headers.get("authorization") == "Bearer good":
            return rule(request, forward)
        challenge = f'Bearer realm="http://{request.headers["host"]}/token"'
        return fault(401, "UNAUTHORIZED", **{"WWW-Authenticate": challenge})

    return meddle


def few_levels(request, forward):
    """Docker Hub and GitLab deny access to a repository that is nested too deeply."""
    return fault(401, "DENIED") if repository_of(request).count("/") > 2 else forward(request)


def created_first(request, forward):
    """ECR creates no repository by itself."""
    return fault(404, "NAME_UNKNOWN") if "/" in repository_of(request) else forward(request)


def known_types(request, forward):
    """GitLab.com checks each media type in a manifest against a list."""
    if request.method == "PUT" and "/manifests/" in request.path:
        for name in re.findall(r'"(?:media|artifact)Type":"([^"]*)"', request.body.decode()):
            if not name.startswith("application/vnd.oci.image."):
                return fault(400, "MANIFEST_INVALID", f"unknown media type: {name}")
    return forward(request)


@pytest.fixture(autouse=True)
def login(monkeypatch):
    monkeypatch.setenv("CARTEX_REGISTRY_USERNAME", USER)
    monkeypatch.setenv("CARTEX_REGISTRY_PASSWORD", PASSWORD)


@pytest.fixture
def pauses(monkeypatch):
    recorded = []
    monkeypatch.setattr(http.time, "sleep", recorded.append)
    return recorded


@pytest.mark.parametrize("rule", [few_levels, created_first])
def test_a_refused_repository_suggests_a_single_one(push, front, prefix, rule):
    front.meddle = with_tokens(rule)
    said = push(status=1).err
    assert "--single-repository" in said
    assert "password" not in said
    pushed = [line["reference"] for line in push("--single-repository", "--json").lines]
    assert pushed == [f"{front.host}/{prefix}:{tag}" for tag in (REVIEW, "latest")]


def test_a_release_under_the_tag_of_another_is_refused(cli, push, oci_host, prefix):
    push("--single-repository")
    other = REVIEW.replace("review", "other")
    run("oras", "tag", "--plain-http", f"{oci_host}/{prefix}:{REVIEW}", other)
    pull = ("pull", "-o", "got", "--plain-http")
    assert "path-mismatch" in cli(*pull, f"oci://{oci_host}/{prefix}:{other}", status=1).err
    cli(*pull, f"oci://{oci_host}/{prefix}:{REVIEW}")


NAMES = st.sampled_from(["a", "a_a", "a/a", "a_", "a" * 127, "a" * 128])
VERSIONS = st.sampled_from(["1.0.0", "1.0.0+a", "1.0.0-a"])


@given(st.sets(st.builds(Coordinate, st.just("cartridge"), NAMES, NAMES, VERSIONS), min_size=20))
def test_each_release_has_a_valid_tag_of_its_own(coordinates):
    tags = set(map(release_tag, coordinates))
    assert len(tags) == len(coordinates)
    for tag in tags:
        assert RELEASE_TAG.fullmatch(Reference.parse(f"oci://host/name:{tag}").tag)


def test_a_list_of_media_types_is_explained_and_met(cli, push, front, prefix, exchange, tmp_path):
    front.meddle = known_types
    said = push("--single-repository", status=1).err
    assert "media-type-refused" in said
    assert "--standard-media-types" in said
    assert "cosign verify" in push("--single-repository", "--standard-media-types").err
    assert "Pushed" not in push("--single-repository", "--standard-media-types").out
    assert "with --standard-media-types" in push("--single-repository", status=1).err
    cli("pull", f"oci://{front.host}/{prefix}", "-o", "all", "--plain-http")
    assert made.snapshot(tmp_path / "all") == made.snapshot(exchange)
    cli("pull", f"oci://{front.host}/{prefix}:{REVIEW}", "-o", "one", "--plain-http")


@pytest.mark.parametrize("layout", [[], ["--single-repository"]])
def test_an_unchanged_push_downloads_no_manifest(push, front, layout):
    push(*layout)
    front.seen.clear()
    push(*layout)
    assert {request.method for request in front.seen if "/manifests/" in request.path} == {"HEAD"}


def test_a_single_repositorys_tags_are_not_listed_for_each_artifact(push, team, front):
    for number in range(5):
        team.release(name=f"skill-{number}")
    team.build()
    push("--single-repository")
    assert sum("/tags/" in request.path for request in front.seen) <= 4


@pytest.mark.parametrize("limited", ["registry", "token server"])
@pytest.mark.parametrize(
    "reply",
    [Reply(429), Reply(429, b"", {"Retry-After": "120"}), Reply(403, b"", {"Retry-After": "9"})],
)
def test_a_rate_limit_is_waited_out(push, front, pauses, limited, reply):
    lasts = 100
    if limited == "registry":
        front.meddle = lambda request, forward: reply if sum(pauses) < lasts else forward(request)
    else:
        front.meddle = with_tokens(
            lambda request, forward: forward(request),
            lambda: reply if sum(pauses) < lasts else Reply(200, {"token": "good"}),
        )
    assert "Waiting for" in push().err
    pauses.clear()
    lasts = 6 * 3600
    said = push(status=2).err
    assert "Its rate limit was reached" in said
    assert "password" not in said
    assert 800 < sum(pauses) < 1000


def test_a_broken_token_server_is_not_a_wrong_password(push, front, pauses):
    front.meddle = with_tokens(None, lambda: Reply(503))
    assert "Try again later" in push(status=2).err


@pytest.mark.parametrize("host", ["docker.io", "index.docker.io", "registry-1.docker.io"])
@pytest.mark.parametrize("keys", [[], ["v1/access-token", "v1/"]])
def test_a_docker_hub_login_is_found_in_the_store(host, keys, tmp_path, monkeypatch):
    answer = json.dumps({"Username": USER, "Secret": PASSWORD})
    script = f"#!/bin/sh\ntest $(cat) = https://index.docker.io/v1/ && echo '{answer}'\n"
    made.write(tmp_path, {"docker-credential-test": script})
    (tmp_path / "docker-credential-test").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    config = {"credsStore": "test", "auths": {f"https://index.docker.io/{k}": {} for k in keys}}
    made.write(Path(os.environ["DOCKER_CONFIG"]), {"config.json": config})
    assert stored_credentials(host) == Credentials(USER, PASSWORD)


@pytest.mark.parametrize(
    ("settings", "reference"),
    [
        ('oci = "docker.io/a/b"', f"docker.io/a/b:{REVIEW}"),
        ('oci = "ghcr.io/a/b"\noci_single_repository = true', f"ghcr.io/a/b:{REVIEW}"),
        ('oci = "ghcr.io/a/b"', "ghcr.io/a/b/cartridges/org.example/review:1.0.0"),
    ],
)
def test_a_page_shows_the_reference_that_is_pushed(team, settings, reference):
    team.release()
    made.write(team.registry, {"cartex.toml": settings})
    pages = team.build().rglob("review/**/index.html")
    assert any(f"oras pull {reference}<" in page.read_text() for page in pages)
