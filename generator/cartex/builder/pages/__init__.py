"""Write the parts of an Exchange (the published static site) that people browse: pages and feeds.

Start with `site_jobs`, which lists the build's jobs for them. `writer` renders one page from a
template in `site/templates`, of which the package has a copy.
"""

__all__ = [
    "alternatives",
    "artifact_pages",
    "catalog_pages",
    "changes",
    "commands",
    "feeds",
    "links",
    "markdown",
    "origins",
    "page_contents",
    "page_size",
    "shell",
    "site_jobs",
    "static_files",
    "templates",
    "writer",
]
