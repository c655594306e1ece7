"""From a git repository of skills to an OCI registry, by the pipelines' own commands."""

import json
import os
from pathlib import Path

import pytest
import yaml

from support import made
from support.oci import PASSWORD, USER, secured_registry
from support.outside import ROOT, program, run
from support.repository import commit, git

GITHUB = (".github/workflows/cartex-gate.yml", ".github/workflows/cartex-publish.yml")


def github_job(clone, job):
    """(its script, less the installing of Cartex; its variables)."""
    flow = yaml.safe_load((clone / GITHUB[job == "publish"]).read_text())
    steps = [s for s in flow["jobs"][job]["steps"] if "run" in s and s["name"] != "Install Cartex"]
    return "\n".join(step["run"] for step in steps), flow["env"] | {"GITHUB_BASE_REF": "main"}


def gitlab_job(clone, job):
    flow = yaml.safe_load((clone / ".gitlab-ci.yml").read_text())
    own = flow["pages" if job == "publish" else job]
    given = dict.fromkeys(("CI_COMMIT_BRANCH", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"), "main")
    return "\n".join(own["script"]), flow["variables"] | own.get("variables", {}) | given


@pytest.mark.parametrize(("service", "read_job"), [("github", github_job), ("gitlab", gitlab_job)])
def test_a_team_publishes_twice(cli, service, read_job, tmp_path, monkeypatch):
    def run_job(name, job, branch="main"):
        git("clone", "-q", "--branch", branch, "origin.git", name)
        script, variables = read_job(tmp_path / name, job)
        secrets = {"CARTEX_REGISTRY_USERNAME": USER, "CARTEX_REGISTRY_PASSWORD": PASSWORD}
        environment = os.environ | variables | (secrets if job == "publish" else {"CARTEX_KEY": ""})
        return run("bash", "-ec", script, cwd=name, env=environment | {"CI": "true"}).stdout

    monkeypatch.setenv("PATH", str(Path(program("cartex")).parent), prepend=os.pathsep)
    with secured_registry(tmp_path / "oci") as host:
        git("init", "-q", "--bare", "-b", "main", "origin.git")
        git("clone", "-q", "origin.git", "work")
        git("checkout", "-qB", "main", cwd="work")
        cli("init", "work/our registry", "--publisher", "org.example")
        with open("work/our registry/cartex.toml", "a") as config:
            config.write(f'oci = "{host}/team"\nsite = false\n')
        cli("init", "work/our registry", "--ci", service)
        commit("work")
        for name in ("review", "triage"):
            made.skill(tmp_path / "work/our registry/sources", name)
        git("checkout", "-qb", "proposal", cwd="work")
        commit("work")
        git("push", "-q", "origin", "main", "proposal", cwd="work")
        assert "org.example/triage@1.0.0" in run_job("pr", "gate", "proposal")

        git("push", "-q", "origin", "proposal:main", cwd="work")
        login = {"auths": {host: {"username": USER, "password": PASSWORD}}}
        assert "--ca-file" in cli("pull", f"oci://{host}/team", "-o", "got", status=2).err
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "oci/ca.crt"))
        assert run_job("first", "publish").count("Pushed") == 3
        head = git("rev-parse", "main", cwd="origin.git")
        second = run_job("second", "publish")
        assert (second.count("Pushed"), second.count(f"Unchanged {host}")) == (1, 2)
        assert git("rev-parse", "main", cwd="origin.git") == head

        made.write(Path(os.environ["DOCKER_CONFIG"]), {"config.json": json.dumps(login)})
        made.write(
            tmp_path, {"key.pub": made.KEY.public.pem, "other.pub": made.OTHER_KEY.public.pem}
        )
        review, copy = f"{host}/team/cartridges/org.example/review:1.0.0", f"{host}/copy:1"
        run("oras", "pull", review)
        cli("verify", "review-1.0.0.acx", "--signer", "key.pub")
        assert "application/vnd.dsse.envelope.v1+json" in run("oras", "discover", review).stdout
        run("oras", "cp", "-r", review, copy)
        for reference in (review, copy, f"{host}/team:latest"):
            run("cosign", "verify", "--key", "key.pub", "--insecure-ignore-tlog", reference)
        wrong = run(
            "cosign", "verify", "--key", "other.pub", "--insecure-ignore-tlog", review, status=None
        )
        assert wrong.returncode != 0
        assert "signature" in wrong.stderr
        monkeypatch.delenv("SSL_CERT_FILE")
        cli(
            "pull",
            f"oci://{host}/team",
            "-o",
            "got",
            "--ca-file",
            "oci/ca.crt",
            "--signer",
            "key.pub",
        )


def test_the_workflows_pass_actionlint_and_the_gate_has_no_secret(cli, tmp_path):
    cli("init", "--ci", "github")
    run("actionlint", *GITHUB, *(ROOT / ".github/workflows").iterdir())
    assert "secrets." not in (tmp_path / GITHUB[0]).read_text()
    (tmp_path / GITHUB[0]).write_text("mine")
    assert "output-exists" in cli("init", "--ci", "github", status=1).err
    assert "output-exists" in cli("init", "second", "--ci", "github", status=1).err
    assert (tmp_path / GITHUB[0]).read_text() == "mine"
    assert not (tmp_path / "second").exists()
