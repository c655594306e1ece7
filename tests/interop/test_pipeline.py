"""From a git repository of skills to a site and an OCI registry, by the pipelines' own steps."""

import json
import os
import re
from pathlib import Path

import pytest
import yaml

from support import made
from support.ci_services import BYPASS, GitHub, GitLab, protected_repository
from support.oci import PASSWORD, USER, fronted, secured_registry
from support.outside import ROOT, program, run
from support.remote import LFS_POINTER, Remote, skill
from support.repository import commit, git
from support.web import Reply

GITHUB = [f".github/workflows/cartex-{name}.yml" for name in ("gate", "publish", "sync")]


@pytest.fixture
def service(request, cli, tmp_path, monkeypatch):
    """A CI service whose repository has a pull request that adds two skills."""
    monkeypatch.setenv("PATH", str(Path(program("cartex")).parent), prepend=os.pathsep)
    with (
        secured_registry(tmp_path / "oci") as host,
        fronted(host, tmp_path / "oci") as front,
        protected_repository(tmp_path / "origin.git") as git_host,
    ):
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "oci/ca.crt"))
        git("clone", "-q", "origin.git", "work")
        git("checkout", "-qB", "main", cwd="work")
        kind = request.param.__name__.lower()
        cli("init", "work/our registry", "--publisher", "org.example", "--ci", kind)
        with open("work/our registry/cartex.toml", "a") as config:
            config.write("site = false\n")
        commit("work")
        git("checkout", "-qb", "proposal", cwd="work")
        for name in ("review", "triage"):
            made.skill(tmp_path / "work/our registry/sources", name)
        commit("work")
        git("push", "-q", "origin", "main", "proposal", cwd="work")
        login = {"auths": {front.host: {"username": USER, "password": PASSWORD}}}
        made.write(Path(os.environ["DOCKER_CONFIG"]), {"config.json": json.dumps(login)})
        made.write(tmp_path, {"key.pub": made.KEY.public.pem})
        service = request.param(tmp_path / "work", git_host, front.host)
        service.front, front.meddle = front, service.limits
        yield service


def failed_jobs(service, branch="main"):
    return [name for name, passed in service.run(branch).items() if not passed]


@pytest.mark.parametrize("service", [GitHub, GitLab], indirect=True)
def test_a_team_publishes_from_a_protected_branch(cli, service, tmp_path, monkeypatch):
    assert failed_jobs(service, "proposal") == [], service.log
    assert "org.example/triage@1.0.0" in service.log
    git("push", "-q", "origin", "proposal:main", cwd="work")

    # The job's own token is refused, and nothing that git lacks is published.
    assert len(failed_jobs(service)) == 1
    assert "GH006" in service.log
    assert f"set {service.push_secret}" in service.log
    assert not service.site.exists()

    # The OCI registry refuses the push. The run fails, but the site is deployed.
    service.secrets[service.push_secret] = BYPASS
    service.front.meddle = lambda request, forward: Reply(403)
    assert failed_jobs(service) == ["oci"], service.log
    assert BYPASS not in service.log
    cli("verify", service.site, "--signer", "key.pub")
    head = git("rev-parse", "main", cwd="origin.git")

    # The next run signs nothing. It uses the cache, but not a cached file that was altered.
    service.front.meddle = service.limits
    cached = service.cache / service.output
    (cached / ".well-known/agent-skills/index.json").write_text("Altered.")
    assert failed_jobs(service) == [], service.log
    assert git("rev-parse", "main", cwd="origin.git") == head
    assert re.findall(r'"opened": ?(\d+)', service.log) == ["0"], service.log
    cli("verify", service.site, "--signer", "key.pub")

    target = f"{service.oci_host}/{service.repository}"
    cli("pull", f"oci://{target}", "-o", "got", "--signer", "key.pub")
    assert made.snapshot(tmp_path / "got") == made.snapshot(service.site)
    if isinstance(service, GitHub):
        check_with_stock_tools(cli, service.oci_host, target)
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "--ca-file" in cli("pull", f"oci://{target}", "-o", "got", status=2).err
    cli("pull", f"oci://{target}", "-o", "got", "--ca-file", "oci/ca.crt", "--signer", "key.pub")


@pytest.mark.parametrize("service", [GitHub, GitLab], indirect=True)
def test_the_scheduled_job_proposes_a_sync_from_a_fresh_checkout(cli, service, tmp_path):
    remote = Remote(tmp_path / "theirs")
    remote.commit({"lint/SKILL.md": skill("lint")})
    cli("upstream", "add", "theirs", remote.url, "--registry", "work/our registry")
    cli("add", "--registry", "work/our registry")
    commit("work")
    git("push", "-q", "origin", "proposal:main", cwd="work")
    main = git("rev-parse", "main", cwd="origin.git")
    service.secrets[service.push_secret] = BYPASS

    assert service.run_schedule() == {"sync": True}, service.log
    assert "cartex/sync" not in git("branch", cwd="origin.git")

    remote.commit({"lint/SKILL.md": skill("lint", "Call https://api.new-host.dev/x")})
    assert service.run_schedule() == {"sync": True}, service.log

    # A refused skill fails the job, but the rest still goes into the same pull request.
    remote.commit(
        {"new/SKILL.md": skill("new"), "big/SKILL.md": skill("big"), "big/a": LFS_POINTER}
    )
    assert service.run_schedule() == {"sync": False}, service.log
    assert git("rev-parse", "main", cwd="origin.git") == main
    if isinstance(service, GitHub):
        review = (service.folder / "description.md").read_text()
    else:
        assert "=merge_request.create" in Path("origin.git/push-options").read_text()
        assert failed_jobs(service, "cartex/sync") == [], service.log
        review = service.log
    for text in (
        "passed",
        "lint@1.0.1",
        "api.new-host.dev",
        "new@1.0.0",
        "big of theirs is refused",
    ):
        assert text in review
    assert "origin-unchecked" not in review


def check_with_stock_tools(cli, host, target):
    review, copy = f"{target}/cartridges/org.example/review:1.0.0", f"{host}/copy:1"
    run("oras", "pull", review)
    cli("verify", "review-1.0.0.acx", "--signer", "key.pub")
    assert "application/vnd.dsse.envelope.v1+json" in run("oras", "discover", review).stdout
    run("oras", "cp", "-r", review, copy)
    for reference in (review, copy, f"{target}:latest"):
        run("cosign", "verify", "--key", "key.pub", "--insecure-ignore-tlog", reference)
    Path("other.pub").write_text(made.OTHER_KEY.public.pem)
    wrong = run(
        "cosign", "verify", "--key", "other.pub", "--insecure-ignore-tlog", review, status=None
    )
    assert wrong.returncode != 0
    assert "signature" in wrong.stderr


@pytest.mark.parametrize("service", [GitHub, GitLab], indirect=True)
def test_a_planted_cache_is_neither_published_nor_fatal(cli, service):
    made.write(service.cache / service.output, {"planted.html": "Not from a build."})
    name, job = next(iter(service.jobs("main").items()))
    assert service.run_jobs({name: job}) == {name: True}, service.log
    assert not (service.workspace / service.output / "planted.html").exists()
    cli("verify", service.workspace / service.output, "--signer", "key.pub")


@pytest.mark.parametrize(
    ("name", "pushed_as"),
    [("My.Skills_2", "my.skills_2"), ("a--b", "a--b")]
    + [(name, "exchange-42") for name in (".github", "skills-", "_a", "a..b", "a-_b", "a___b")],
)
def test_any_github_repository_name_gives_a_valid_target(cli, name, pushed_as):
    cli("init", "--ci", "github")
    script = yaml.safe_load(Path(GITHUB[1]).read_text())["jobs"]["oci"]["steps"][-1]["run"]
    variables = {"OCI_TARGET": f"host/Example/{name}", "GITHUB_REPOSITORY_ID": "42"}
    only_printing = 'tar() { :; }; cartex() { echo "$3"; }\n'
    printed = run(
        "bash", "-ec", only_printing + script, env=variables | {"PATH": os.defpath}
    ).stdout
    assert printed == f"oci://host/example/{pushed_as}\n"


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("docker.io/team/skills", " --single-repository"),
        ("1.dkr.ecr.eu-west-1.amazonaws.com/skills", " --single-repository"),
        ("registry.gitlab.com/team/skills", " --single-repository --standard-media-types"),
        ("registry.example.org/skills", ""),
    ],
)
def test_another_oci_registry_gets_its_options_and_not_the_jobs_token(cli, target, options):
    made.write(Path("registry"), {"cartex.toml": f'oci = "{target}"\n'})
    cli("init", "--ci", "github")
    text = Path(GITHUB[1]).read_text()
    assert f'"oci://$target"{options}\n' in text
    assert "github.token" not in text


@pytest.mark.parametrize("url", [(), ("--url", "https://example.org/skills/")])
def test_init_says_when_the_marketplace_lacks_its_url(cli, url):
    assert ("Set url in" in cli("init", "--ci", "github", *url).out) == (not url)


def test_a_single_repository_can_be_chosen_for_any_oci_registry(cli):
    made.write(Path("registry"), {"cartex.toml": "oci_single_repository = true\n"})
    cli("init", "--ci", "github")
    assert '"oci://$target" --single-repository\n' in Path(GITHUB[1]).read_text()


def test_the_files_pass_the_services_linters_and_the_gate_has_no_secret(cli, tmp_path):
    git("init", "-q", "-b", "c++")
    cli("init", "--ci", "github")
    cli("init", "--ci", "gitlab")
    run("actionlint", *GITHUB, *(ROOT / ".github/workflows").iterdir())
    run("check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", ".gitlab-ci.yml")
    assert r'branches: ["c\\+\\+"]' in (tmp_path / GITHUB[1]).read_text()
    assert "secrets." not in (tmp_path / GITHUB[0]).read_text()
    (tmp_path / GITHUB[0]).write_text("mine")
    assert "output-exists" in cli("init", "--ci", "github", status=1).err
    assert "output-exists" in cli("init", "second", "--ci", "github", status=1).err
    assert (tmp_path / GITHUB[0]).read_text() == "mine"
    assert not (tmp_path / "second").exists()
