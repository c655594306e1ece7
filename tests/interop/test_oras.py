"""Stock `oras` and `cosign`, and the `oras` Python SDK, read what Cartex pushes."""

import json
import os
import re
from pathlib import Path

import pytest

from cartex.oci.credentials import Credentials, stored_credentials
from cartex.oci.manifests import BUNDLE_TYPE, ENVELOPE_TYPE, LEVEL_TYPE
from support import made
from support.oci import PASSWORD, USER, secured_registry
from support.outside import ROOT, real_artifacts, run


def referrer_types(reference):
    found = json.loads(
        run("oras", "discover", "--plain-http", "--format", "json", reference).stdout
    )
    return sorted(item["artifactType"] for item in found.get("referrers") or found["manifests"])


def cosign(reference, key, *command, status=0):
    options = ("--key", key, "--insecure-ignore-tlog", "--allow-http-registry")
    return run("cosign", *(command or ["verify"]), *options, reference, status=status)


def test_all_five_kinds_and_the_exchange(cli, team, starter, oci_host, tmp_path):
    target = (f"oci://{oci_host}/team/stock", "--plain-http", "--json")
    first = cli("push", starter, *target).lines
    by_folder = {line["reference"].split("/")[3]: line["reference"] for line in first[:-1]}
    assert len(by_folder) == 5
    for folder, reference in by_folder.items():
        run("oras", "pull", "--plain-http", reference, "-o", folder)
        (file,) = (tmp_path / folder).iterdir()
        assert (file.read_bytes(), False) in made.snapshot(
            starter / "data/artifacts" / folder
        ).values()
        assert referrer_types(reference) == [BUNDLE_TYPE, ENVELOPE_TYPE]
        cosign(reference, "key.pub")
    kind = ("verify-attestation", "--type", "https://acx.dev/attestation/cartridge/v1")
    cosign(by_folder["cartridges"], "key.pub", *kind)

    run("oras", "pull", "--plain-http", f"{oci_host}/team/stock:latest", "-o", "all")
    assert made.snapshot(tmp_path / "all") == made.snapshot(starter)
    assert cli("push", "all", *target).lines == [line | {"action": "unchanged"} for line in first]


def test_a_layout_crosses_an_air_gap_with_its_signatures(cli, team, oci_host, tmp_path):
    team.release()
    artifact, whole = cli("push", team.build(), "--layout", "stick", "--json").lines
    for line, name in ((artifact, "one:1.0.0"), (whole, "all:latest")):
        copy = f"{oci_host}/gap/{name}"
        run("oras", "cp", "-r", "--from-oci-layout", "--to-plain-http", line["reference"], copy)
        assert run("oras", "resolve", "--plain-http", copy).stdout.strip() == line["digest"]
        cosign(copy, "key.pub")
    cli("pull", f"oci://{oci_host}/gap/all", "-o", "got", "--plain-http")
    assert made.snapshot(tmp_path / "got") == made.snapshot(team.out)


def test_a_real_cartridges_level_is_attached(cli, team, oci_host):
    team.add(real_artifacts("*.acx")[0].read_bytes())
    pushed = cli("push", team.build(), f"oci://{oci_host}/level", "--plain-http", "--json").lines
    assert LEVEL_TYPE in referrer_types(pushed[0]["reference"])


@pytest.mark.parametrize("media_types", [[], ["--standard-media-types"]])
def test_a_single_repository(cli, team, oci_host, tmp_path, media_types):
    data, name = team.release(), f"{oci_host}/single{len(media_types)}"
    options = ("--plain-http", "--single-repository", "--json", *media_types)
    artifact, whole = cli("push", team.build(), f"oci://{name}", *options).lines
    assert whole["reference"] == f"{name}:latest"
    for line, folder in ((artifact, "one"), (whole, "all")):
        run("oras", "pull", "--plain-http", line["reference"], "-o", folder)
        cosign(line["reference"], "key.pub")
    assert (tmp_path / "one/review-1.0.0.acx").read_bytes() == data
    assert made.snapshot(tmp_path / "all") == made.snapshot(team.out)
    cli("verify", "all")


@pytest.mark.parametrize("media_types", [[], ["--standard-media-types"]])
def test_the_manuals_example_for_the_python_sdk(cli, team, oci_host, tmp_path, media_types):
    data, name = team.release(name="greeter"), f"{oci_host}/sdk{len(media_types)}"
    cli("push", team.build(), f"oci://{name}", "--plain-http", "--single-repository", *media_types)
    page = (ROOT / "site/docs/reference/oci.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    example = example.replace("registry.example.org/team", name)
    exec(example.replace("OrasClient()", "OrasClient(insecure=True)"), {})
    assert (tmp_path / "downloads/greeter-1.0.0.acx").read_bytes() == data
    cli("verify", "pulled")
    assert made.snapshot(tmp_path / "pulled") == made.snapshot(team.out)


def test_a_login_that_oras_stored_is_found(tmp_path):
    made.write(Path(os.environ["DOCKER_CONFIG"]), {"config.json": {"auths": {"other.example": {}}}})
    with secured_registry(tmp_path / "oci") as host:
        login = ("login", "--ca-file", "oci/ca.crt", "-u", USER, "--password-stdin", host)
        run("oras", *login, input=PASSWORD)
    assert stored_credentials(host) == Credentials(USER, PASSWORD)
