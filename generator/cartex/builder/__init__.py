"""Build an Exchange, which is a signed static site, from a registry's folder of releases.

Start with `build`, which lists the steps. `releases` reads the registry, and `jobs` runs the jobs
that `indexes` and `pages` define. `hosts` converts releases for other installers.
`cache` lets the next build skip work. A build writes only to its
output folder, a staging folder beside it and the user's cache folder, and it uses no network.
`serve` is a local web server for previewing the result, and `static_hosts` knows the limits of
the services that publish it.
"""

__all__ = [
    "build",
    "cache",
    "hosts",
    "indexes",
    "jobs",
    "output",
    "pages",
    "releases",
    "sequence",
    "serve",
    "spool",
    "static_hosts",
]
