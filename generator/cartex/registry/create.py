"""Create a registry, the folder from which an Exchange is built, for `cartex init`.

This module writes `cartex.toml`, and `.gitattributes` and `sources/` if they are missing. It never
replaces a file.
"""

import json
import uuid
from pathlib import Path

from cartex.core.base import names
from cartex.core.base.findings import Refused, UsageError
from cartex.core.base.kinds import KINDS
from cartex.registry.layout import CONFIG_FILE, SOURCES, Config
from cartex.system.files import write_new

_CONFIG = """\
format = 1

# Clients know the Exchange by this id. Never change it.
id = {id}

name = {name}

# Where the built Exchange will be served. Links in feeds and copyable commands use it.
{url}

# Whom the files under sources/ are signed as: a domain that you control, reversed.
publisher = {publisher}
"""


_ATTRIBUTES = "# A published file's bytes never change, not even its line ends.\n" + "".join(
    f"/{kind.folder}/** -text\n" for kind in KINDS.values()
)


def create_registry(root: Path, name: str | None, url: str | None, publisher: str | None) -> Config:
    """Write a new registry's files in `root`, and return its settings.

    A folder that has other content, such as a registry made by the ACX tools, keeps it. Raise
    `Refused` if it has a `cartex.toml` already, and `UsageError` if an argument is invalid.
    """
    folder = root.resolve()
    label = folder.parent.name if folder.name == "registry" else folder.name
    try:
        config = Config.read(
            {
                "id": f"urn:uuid:{uuid.uuid4()}",
                "name": name or f"{label} Exchange".strip(),
                "url": url,
                "publisher": publisher or f"local.{names.slug(label) or 'exchange'}",
            }
        )
    except Refused as refusal:
        # The finding starts with the setting's name, which is also the name of its option.
        raise UsageError(f"--{refusal.findings[0]}") from None
    values = {key: json.dumps(value, ensure_ascii=False) for key, value in config.to_json().items()}
    values["url"] = f"url = {values['url']}" if url else '# url = "https://example.com/exchange/"'
    write_new(root / CONFIG_FILE, _CONFIG.format(**values).encode())
    if not (root / ".gitattributes").exists():
        write_new(root / ".gitattributes", _ATTRIBUTES.encode())
    if not (root / SOURCES).exists():
        write_new(root / SOURCES / ".gitkeep", b"")
    return config
