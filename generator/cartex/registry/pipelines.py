"""Make the GitHub or GitLab CI files that check and publish a registry, for `cartex init --ci`.

This module fills in the templates in `ci/`, and returns the content for the caller to write. It
runs git to find the repository's root and branch. The pipelines do their work with `cartex` and
git, so their steps can be tried by hand.
"""

import json
import re
from contextlib import suppress
from importlib import metadata, resources
from pathlib import Path

from cartex.core.base.findings import UsageError
from cartex.core.base.messages import quoted
from cartex.core.parsing.jsontext import dig
from cartex.registry.layout import Config, Registry
from cartex.system.files import already_there
from cartex.system.git import Git

FILES = {
    "github": {
        "github-gate.yml": ".github/workflows/cartex-gate.yml",
        "github-publish.yml": ".github/workflows/cartex-publish.yml",
        "github-sync.yml": ".github/workflows/cartex-sync.yml",
    },
    "gitlab": {"gitlab.yml": ".gitlab-ci.yml"},
}
"""For each CI service, its templates in `ci/` and their paths in the repository."""
PUSH_SECRET = {"github": "CARTEX_DEPLOY_KEY", "gitlab": "CARTEX_PUSH_TOKEN"}
"""For each CI service, the secret with which its pipeline pushes to a protected branch."""
_REQUIREMENT_VARIABLE = {
    "github": "${{ vars.CARTEX_REQUIREMENT }}",
    "gitlab": "$CARTEX_REQUIREMENT",
}
_SERVICE_OCI_TARGET = {
    "github": "ghcr.io/${{ github.repository }}",
    "gitlab": "$CI_REGISTRY_IMAGE/exchange",
}
_SERVICE_LOGIN = {
    "github": ("${{ github.actor }}", "${{ github.token }}"),
    "gitlab": ("$CI_REGISTRY_USER", "$CI_REGISTRY_PASSWORD"),
}
_LOGIN_FROM_SECRETS = {
    "github": ("${{ secrets.REGISTRY_USERNAME }}", "${{ secrets.REGISTRY_PASSWORD }}"),
    "gitlab": ("$REGISTRY_USERNAME", "$REGISTRY_PASSWORD"),
}
_SERVICE_OCI_HOST = {"github": "ghcr.io/", "gitlab": "registry.gitlab.com/"}


def own_requirement() -> str | None:
    """Return a pip requirement for the commit from which this Cartex was installed.

    Return None unless it came from an HTTPS git address that holds no credentials.
    """
    with suppress(metadata.PackageNotFoundError):
        origin = json.loads(metadata.distribution("cartex").read_text("direct_url.json") or "{}")
        url, commit = str(dig(origin, "url")), dig(origin, "vcs_info", "commit_id")
        if commit and url.startswith("https://") and "@" not in url:
            return f"git+{url}@{commit}"
    return None


def pipelines_for(registry: Registry, service: str, requirement: str | None) -> dict[Path, bytes]:
    """Return the content of each CI file for `service`, by the path at which to write it.

    `requirement` is what pip installs to get Cartex. Without it, the pipeline reads a CI variable.
    The registry need not exist yet. Raise `Refused` if a file with other content is in the way.
    """
    folder = registry.root.resolve()
    git = Git(next(path for path in (folder, *folder.parents) if path.is_dir()))
    repository_root = git.repository_root() or Path.cwd()
    branch = git.branch() or "main"
    if not folder.is_relative_to(repository_root.resolve()):
        raise UsageError(f"Run this from the top of the repository that holds {registry.root}.")
    oci = (registry.config.oci or "").removeprefix("oci://")
    # The CI service's token must be sent only to the OCI registry that the same service runs.
    logins = (
        _SERVICE_LOGIN
        if not oci or oci.startswith(_SERVICE_OCI_HOST[service])
        else _LOGIN_FROM_SECRETS
    )
    username, password = logins[service]
    from_repository = {
        "FOLDER": folder.relative_to(repository_root.resolve()).as_posix(),
        "BRANCH": branch,
    }
    for value in (*from_repository.values(), requirement or ""):
        if "$" in value:
            raise UsageError(f"A pipeline would expand the $ in {quoted(value)}.")
    values = from_repository | {
        "PATTERN": re.sub(r"[+!\]]", r"\\\g<0>", branch),  # GitHub reads the name as a pattern.
        "REQUIREMENT": requirement or _REQUIREMENT_VARIABLE[service],
        "OCI": oci or _SERVICE_OCI_TARGET[service],
        "USERNAME": username,
        "PASSWORD": password,
    }
    # A JSON string is also a quoted YAML string, so no value can change the file's structure.
    replacements = {name: json.dumps(value) for name, value in values.items()}
    replacements["OPTIONS"] = _push_options(registry.config, service)
    files = {}
    for template, path in FILES[service].items():
        text = resources.files(__package__).joinpath("ci", template).read_text(encoding="utf-8")
        text = re.sub(r"<([A-Z]+)>", lambda match: replacements[match[1]], text)
        files[repository_root / path] = text.encode()
    for target, data in files.items():
        if target.exists() and target.read_bytes() != data:
            raise already_there(target, "Move it away, then merge the two by hand.")
    return files


def _push_options(config: Config, service: str) -> str:
    """Return the options that `cartex push` needs for the OCI registry, each after a space."""
    target = (config.oci or _SERVICE_OCI_HOST[service]).removeprefix("oci://")
    if target.lower().startswith(_SERVICE_OCI_HOST["gitlab"]):
        return " --single-repository --standard-media-types"
    return " --single-repository" if config.uses_single_repository else ""
