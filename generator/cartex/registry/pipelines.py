"""CI pipelines for a registry. They only call `cartex` and git, so they can be tried by hand."""

import json
import re
from contextlib import suppress
from importlib import metadata, resources
from pathlib import Path

from cartex.core.base.findings import UsageError
from cartex.core.base.messages import quoted
from cartex.core.parsing.jsontext import dig
from cartex.registry.layout import Registry
from cartex.system.files import already_there
from cartex.system.git import Git

FILES = {
    "github": {
        "github-gate.yml": ".github/workflows/cartex-gate.yml",
        "github-publish.yml": ".github/workflows/cartex-publish.yml",
    },
    "gitlab": {"gitlab.yml": ".gitlab-ci.yml"},
}
_FROM_SETTINGS = {"github": "${{ vars.CARTEX_REQUIREMENT }}", "gitlab": "$CARTEX_REQUIREMENT"}
_OWN_REGISTRY = {
    "github": "ghcr.io/${{ github.repository }}",
    "gitlab": "$CI_REGISTRY_IMAGE/exchange",
}
_OWN_LOGIN = {
    "github": ("${{ github.actor }}", "${{ github.token }}"),
    "gitlab": ("$CI_REGISTRY_USER", "$CI_REGISTRY_PASSWORD"),
}
_OTHER_LOGIN = {
    "github": ("${{ secrets.REGISTRY_USERNAME }}", "${{ secrets.REGISTRY_PASSWORD }}"),
    "gitlab": ("$REGISTRY_USERNAME", "$REGISTRY_PASSWORD"),
}
_OWN_HOSTS = {"github": "ghcr.io/", "gitlab": "registry.gitlab.com/"}


def own_requirement() -> str | None:
    """How pip can get this very Cartex, if it was installed from a public git address."""
    with suppress(metadata.PackageNotFoundError):
        origin = json.loads(metadata.distribution("cartex").read_text("direct_url.json") or "{}")
        url, commit = str(dig(origin, "url")), dig(origin, "vcs_info", "commit_id")
        if commit and url.startswith("https://") and "@" not in url:
            return f"git+{url}@{commit}"
    return None


def pipelines_for(registry: Registry, service: str, requirement: str | None) -> dict[Path, bytes]:
    """The files to write, if none is in the way. The registry need not exist yet."""
    folder = registry.root.resolve()
    git = Git(next(path for path in (folder, *folder.parents) if path.is_dir()))
    top = git.top() or Path.cwd()
    branch = git.branch() or "main"
    if not folder.is_relative_to(top.resolve()):
        raise UsageError(f"Run this from the top of the repository that holds {registry.root}.")
    oci = (registry.config.oci or "").removeprefix("oci://")
    # The service's own token goes to the service's own registry, and to no other.
    logins = _OWN_LOGIN if not oci or oci.startswith(_OWN_HOSTS[service]) else _OTHER_LOGIN
    given = {"FOLDER": folder.relative_to(top.resolve()).as_posix(), "BRANCH": branch}
    for value in (*given.values(), requirement or ""):
        if "$" in value:
            raise UsageError(f"A pipeline would expand the $ in {quoted(value)}.")
    values = given | {
        "REQUIREMENT": requirement or _FROM_SETTINGS[service],
        "OCI": oci or _OWN_REGISTRY[service],
        "USERNAME": logins[service][0],
        "PASSWORD": logins[service][1],
    }
    texts = {}
    for template, path in FILES[service].items():
        text = resources.files(__package__).joinpath("ci", template).read_text(encoding="utf-8")
        texts[top / path] = re.sub(r"<([A-Z]+)>", lambda m: json.dumps(values[m[1]]), text).encode()
    for target, data in texts.items():
        if target.exists() and target.read_bytes() != data:
            raise already_there(target, "Move it away, then merge the two by hand.")
    return texts
