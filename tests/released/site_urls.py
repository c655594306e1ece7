"""The addresses of a built site that someone may have linked to."""

import re

# Cartex names files by 32 or 64 hex digits, and the manual's theme by 8 before `.min`.
_CONTENT_ADDRESSED = re.compile(r"[0-9a-f]{32}|\.[0-9a-f]{8}\.min\.")


def turn_site_on(root):
    settings = root / "registry/cartex.toml"
    settings.write_text(settings.read_text().replace("site = false", "site = true"))


def site_urls(site):
    paths = (path.relative_to(site).as_posix() for path in site.rglob("*") if path.is_file())
    return sorted(path for path in paths if not _CONTENT_ADDRESSED.search(path))
