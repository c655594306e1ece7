"""Imitate GitHub Actions and GitLab CI from their documentation, to run the pipelines' own steps.

Only the step that installs Cartex is skipped. Every address is on loopback.
"""

import base64
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import yaml

from support import made
from support.oci import PASSWORD, USER
from support.outside import program, run
from support.repository import git
from support.web import Reply, scripted

BYPASS = "may-bypass"
"""The one password with which a client may push to the main branch."""
_BRANCH_RULE = f"""#!/bin/sh
if grep -q ' refs/heads/main$' && [ "${{REMOTE_USER-{BYPASS}}}" != {BYPASS} ]; then
    echo "GH006: Protected branch update failed for refs/heads/main."
    exit 1
fi
env | grep '^GIT_PUSH_OPTION_[0-9]' > push-options || true
"""
_GH = """#!/bin/sh
test -n "$GH_TOKEN" && cd "{folder}" || exit 1
for last; do :; done
case "$1 $2 $3" in
    "pr list --head") if [ -e description.md ]; then echo 7; fi ;;
    "pr create --base") test ! -e description.md && cp "$last" description.md ;;
    "pr edit 7") cp "$last" description.md ;;
    *) exit 1 ;;
esac
"""


@contextmanager
def protected_repository(folder):
    """Serve a new bare repository over HTTP. A push by its path stands for a reviewed merge."""
    git("init", "-q", "--bare", "-b", "main", folder)
    git("config", "receive.advertisePushOptions", "true", cwd=folder)
    made.write(folder, {"hooks/pre-receive": _BRANCH_RULE})
    (folder / "hooks/pre-receive").chmod(0o755)

    def answer(request):
        login = base64.b64decode(request.headers.get("authorization", "").removeprefix("Basic "))
        if not login:
            return Reply(401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": login.decode().partition(":")[2],
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": request.target.partition("?")[2],
            "CONTENT_TYPE": request.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
        }
        command = [program("git"), "http-backend"]
        output = subprocess.check_output(command, input=request.body, env=variables)
        head, _, body = output.partition(b"\r\n\r\n")
        return Reply(200, body, dict(line.split(": ", 1) for line in head.decode().split("\r\n")))

    with scripted(answer) as server:
        yield server.host


def _copy(source, target):
    if source.exists():
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target, copy_function=shutil.copyfile)


class _Service:
    """A CI service with one repository, whose pipeline files are read from the clone `work`."""

    def __init__(self, work, git_host, oci_host):
        self.work, self.git_host, self.oci_host = work, git_host, oci_host
        self.folder = work.parent / "service"
        self.workspace, self.home = self.folder / "runner/workspace", self.folder / "runner/home"
        self.cache, self.site = self.folder / "cache", self.folder / "site"
        self.secrets = {"CARTEX_KEY": made.KEY.pem.decode()}
        self.log = ""

    def run(self, branch="main"):
        """Run the pipeline for a push to main or a pull request. Return whether each job passed."""
        return self.run_jobs(self.jobs(branch), branch)

    def run_jobs(self, jobs, branch="main"):
        self.log, passed = "", {}
        for name, job in jobs.items():
            needs = job.get("needs", [])
            if all(passed.get(each) for each in ([needs] if isinstance(needs, str) else needs)):
                shutil.rmtree(self.folder / "runner", ignore_errors=True)
                self.workspace.mkdir(parents=True)
                passed[name] = self.run_job(name, job, branch)
        return passed

    def shell(self, script, variables):
        inherited = {name: os.environ[name] for name in ("PATH", "SSL_CERT_FILE")}
        environment = inherited | {"HOME": str(self.home), "CI": "true"} | variables
        options = {"cwd": self.workspace, "env": environment, "status": None}
        script = script.replace("cartex build", "cartex build --json")  # It then counts its reads.
        done = run("bash", "-eo", "pipefail", "-c", script, **options)
        self.log += done.stdout + done.stderr
        return done.returncode == 0

    def clone(self, branch, password):
        url = f"http://ci:{password}@{self.git_host}/"
        git("clone", "-q", "--branch", branch, url, self.workspace)
        return url

    @contextmanager
    def cached(self, paths):
        for path in paths:
            _copy(self.cache / path, self.place(path))
        yield
        for path in paths:
            _copy(self.place(path), self.cache / path)

    def place(self, path):
        return self.home / path[2:] if path.startswith("~/") else self.workspace / path


class GitHub(_Service):
    """GitHub Actions. The deploy key is used as an HTTP password."""

    push_secret, output, name = "CARTEX_DEPLOY_KEY", "dist/exchange", "Example/skills-"
    repository = "example/exchange-42"

    def jobs(self, branch):
        file = "cartex-publish.yml" if branch == "main" else "cartex-gate.yml"
        text = (self.work / ".github/workflows" / file).read_text()
        self.workflow = yaml.safe_load(text.replace("ghcr.io", self.oci_host))
        return self.workflow["jobs"]

    def run_schedule(self):
        """Run the sync job. A script stands in for `gh`, and keeps the pull request in files."""
        made.write(self.folder, {"bin/gh": _GH.format(folder=self.folder)})
        (self.folder / "bin/gh").chmod(0o755)
        self.workflow = yaml.safe_load(
            (self.work / ".github/workflows/cartex-sync.yml").read_text()
        )
        assert "schedule" in self.workflow[True]  # YAML reads the key `on` as a boolean.
        return self.run_jobs(self.workflow["jobs"])

    def expand(self, values):
        context = {f"secrets.{name}": value for name, value in self.secrets.items()}
        context |= {"github.repository": self.name, "github.actor": USER, "github.token": PASSWORD}
        return {
            name: re.sub(r"\$\{\{ (\S+) }}", lambda match: context.get(match[1], ""), str(value))
            for name, value in values.items()
        }

    def run_job(self, name, job, branch):
        return self.run_steps(job, iter(job["steps"]), branch)

    def run_steps(self, job, steps, branch):
        for step in steps:
            action, inputs = (
                step.get("uses", "").partition("@")[0],
                self.expand(step.get("with", {})),
            )
            if action == "actions/cache":
                with self.cached(inputs["path"].split()):
                    return self.run_steps(job, steps, branch)
            if action:
                self.run_action(action.removeprefix("actions/"), inputs, branch)
            elif step["name"] != "Install Cartex":
                variables = self.workflow["env"] | job.get("env", {}) | step.get("env", {})
                variables |= {"GITHUB_BASE_REF": "main", "GITHUB_REPOSITORY_ID": "42"}
                path = os.pathsep.join([str(self.folder / "bin"), os.environ["PATH"]])
                variables |= {"RUNNER_TEMP": str(self.workspace.parent), "PATH": path}
                if not self.shell(step["run"], self.expand(variables)):
                    return False
        return True

    def run_action(self, action, inputs, branch):
        artifact = self.folder / "github-pages/artifact.tar"
        if action == "checkout":
            self.clone(inputs.get("ref", branch), inputs.get("ssh-key") or "job-token")
        elif action == "upload-pages-artifact":
            artifact.parent.mkdir(exist_ok=True)
            hidden = [] if inputs.get("include-hidden-files") == "True" else ["--exclude=.[^/]*"]
            run("tar", "-C", self.workspace / inputs["path"], "-cf", artifact, *hidden, ".")
        elif action == "download-artifact":
            _copy(self.folder / inputs["name"], self.workspace)
        else:
            assert action == "deploy-pages"
            shutil.rmtree(self.site, ignore_errors=True)
            self.site.mkdir()
            run("tar", "-C", self.site, "-xf", artifact)

    def limits(self, request, forward):
        return forward(request)


class GitLab(_Service):
    """GitLab CI, with the limits of GitLab.com's OCI registry."""

    push_secret, output, name = "CARTEX_PUSH_TOKEN", "public", "example/skills"
    repository = "example/skills/exchange"

    def jobs(self, branch):
        self.pipeline = yaml.safe_load((self.work / ".gitlab-ci.yml").read_text())
        rule = "$CI_DEFAULT_BRANCH" if branch == "main" else "merge_request_event"
        jobs = {name: job for name, job in self.pipeline.items() if "script" in job}
        return {name: job for name, job in jobs.items() if rule in job["rules"][0]["if"]}

    def run_schedule(self):
        """Run the jobs of a scheduled pipeline on the main branch."""
        assert all('!= "schedule"' in job["rules"][0]["if"] for job in self.jobs("main").values())
        jobs = {name: job for name, job in self.pipeline.items() if "script" in job}
        rule = '$CI_PIPELINE_SOURCE == "schedule"'
        return self.run_jobs({n: job for n, job in jobs.items() if job["rules"][0]["if"] == rule})

    def run_job(self, name, job, branch):
        given = (self.secrets if branch == "main" else {}) | {
            "CI_COMMIT_BRANCH": branch,
            "CI_JOB_TOKEN": "job-token",
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            "CI_PROJECT_DIR": str(self.workspace),
            "CI_REGISTRY_IMAGE": f"{self.oci_host}/{self.name}",
            "CI_REGISTRY_PASSWORD": PASSWORD,
            "CI_REGISTRY_USER": USER,
            "CI_REPOSITORY_URL": self.clone(branch, "job-token"),
        }
        for key, value in (self.pipeline["variables"] | job.get("variables", {})).items():
            given[key] = re.sub(r"\$(\w+)", lambda match: given.get(match[1], ""), value)
        if "pages" in job.get("needs", ()):
            _copy(self.site, self.workspace / "public")
        with self.cached(job.get("cache", {}).get("paths", ())):
            passed = self.shell("\n".join(job["script"]), given)
        if passed and name == "pages":
            assert job["artifacts"]["paths"] == ["public"]
            _copy(self.workspace / "public", self.site)
        return passed

    def limits(self, request, forward):
        """Allow two path levels under the project, and only known media types."""
        path = re.match(rf"/v2/{self.name}(.*)/(blobs|manifests|referrers|tags)/", request.path)
        if path and path[1].count("/") > 2:
            return Reply(401, {"errors": [{"code": "DENIED"}]})
        if request.method == "PUT" and "/manifests/" in request.path:
            for name in re.findall(r'"(?:media|artifact)Type": ?"([^"]*)"', request.body.decode()):
                if not name.startswith("application/vnd.oci.image."):
                    fault = {"code": "MANIFEST_INVALID", "detail": f"unknown media type: {name}"}
                    return Reply(400, {"errors": [fault]})
        return forward(request)
