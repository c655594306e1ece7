"""Know what each static host accepts, and warn when an Exchange comes near one of its limits.

The limits are those of each service's free plan, from its documentation. This module does no I/O.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from cartex.core.base.findings import Finding, warning
from cartex.registry.layout import CONFIG_FILE, Config

_WARNING_SHARE = 0.8
Sizes = Mapping[str, int]
"""The size of every file in an Exchange, by its path."""


class HostLimit(NamedTuple):
    """The most that a static host accepts of something, and how to measure that in an Exchange."""

    most: int
    unit: str
    measure: Callable[[Sizes], int]


class StaticHost(NamedTuple):
    """A service that serves static files, with the domain of the addresses that it gives out."""

    title: str
    domain: str
    limits: list[HostLimit]
    drops_dot_files: bool = False
    """Whether a deploy leaves out every name that starts with a dot, except `.well-known`."""


def _files_by_folder(sizes: Sizes) -> Counter[str]:
    return Counter(path.rpartition("/")[0] for path in sizes)


def _count_files_and_folders(sizes: Sizes) -> int:
    folders = set()
    for deepest in _files_by_folder(sizes):
        folder = deepest
        while folder and folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    return len(sizes) + len(folders)


_ONE_GIGABYTE = HostLimit(10**9, "bytes in all", lambda sizes: sum(sizes.values()))
STATIC_HOSTS = {
    "github-pages": StaticHost("GitHub Pages", "github.io", [_ONE_GIGABYTE]),
    "gitlab-pages": StaticHost(
        "GitLab Pages",
        "gitlab.io",
        [_ONE_GIGABYTE, HostLimit(200_000, "files and folders", _count_files_and_folders)],
    ),
    "cloudflare-pages": StaticHost(
        "Cloudflare Pages",
        "pages.dev",
        [
            HostLimit(20_000, "files", len),
            HostLimit(25 << 20, "bytes in one file", lambda sizes: max(sizes.values())),
        ],
    ),
    "netlify": StaticHost(
        "Netlify",
        "netlify.app",
        [HostLimit(54_000, "files in one folder", lambda s: max(_files_by_folder(s).values()))],
        drops_dot_files=True,
    ),
    "other": StaticHost("", "", []),
}


def named_host(config: Config) -> StaticHost | None:
    """Return the static host that the settings name, or whose domain their `url` has, if any."""
    if config.static_host:
        return STATIC_HOSTS[config.static_host]
    domain = (urlsplit(config.url or "").hostname or "").partition(".")[2]
    return next((host for host in STATIC_HOSTS.values() if domain and host.domain == domain), None)


def limit_warnings(config: Config, sizes: Sizes) -> Iterator[Finding]:
    """Yield a warning for each limit that is near or passed. Check every host if none is named."""
    named = named_host(config)
    advice = "" if named else f" If it is served elsewhere, set `static_host` in {CONFIG_FILE}."
    for host in [named] if named else STATIC_HOSTS.values():
        for limit in host.limits:
            if (amount := limit.measure(sizes)) >= _WARNING_SHARE * limit.most:
                relation = "over" if amount > limit.most else "near"
                yield warning(
                    "static-host-limit",
                    f"The Exchange has {amount:,} {limit.unit}, which is {relation} "
                    f"the limit of {limit.most:,} on {host.title}.{advice}",
                )
