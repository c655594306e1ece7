"""Make a new registry."""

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
    """An ACX registry that is already there gains a config, and keeps all else."""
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
        raise UsageError(f"--{refusal.findings[0]}") from None
    values = {key: json.dumps(value, ensure_ascii=False) for key, value in config.to_json().items()}
    values["url"] = f"url = {values['url']}" if url else '# url = "https://example.com/exchange/"'
    write_new(root / CONFIG_FILE, _CONFIG.format(**values).encode())
    if not (root / ".gitattributes").exists():
        write_new(root / ".gitattributes", _ATTRIBUTES.encode())
    if not (root / SOURCES).exists():
        write_new(root / SOURCES / ".gitkeep", b"")
    return config
