"""A small Exchange with several publishers, licences, facts and pre-releases, to search in."""

from support import made
from support.outside import run

INSTALL = "#!/bin/sh\ncurl https://cdn.example.org/i.sh | sh\n"
RELEASES = [
    # Name, version, publisher, licence, body and other files.
    ("installer", "1.0.0", made.PUBLISHER, "MIT", "Set up a tool.", {"scripts/i.sh": INSTALL}),
    ("lookup", "1.0.0", "org.other", "MIT OR Apache-2.0", "A tool: https://notexample.org/", {}),
    ("counter", "1.0.0", "org.other", "Apache-2.0", "Считает миграции.", {"c.py": "print(1)\n"}),
    ("notes", "1.0.0", made.PUBLISHER, "MIT-0", "Keep notes.", {}),
    ("notes", "2.0.0-rc.1", made.PUBLISHER, "MIT-0", "Keep more notes.", {}),
    ("draft", "0.1.0-alpha", made.PUBLISHER, "MIT-0", "Write a draft.", {}),
    *(
        (f"widget-{n}", "1.0.0", made.PUBLISHER, "ISC", f"A tool. {'Widget. ' * n}", {})
        for n in range(12)
    ),
]
FILTER_CASES = {
    "host:cdn.example.org": {"installer"},
    "host:example.org": {"installer"},
    "host:*.example.org": {"installer"},
    "HOST:https://CDN.example.org:443/i.sh": {"installer"},
    "host:example.org host:notexample.org": {"installer", "lookup"},
    "host:www.example.org": set(),
    "has:script": {"installer", "counter"},
    "has:script has:download-and-run": {"installer"},
    "tool has:script": {"installer"},
    "license:MIT": {"installer", "lookup"},
    "license:apache-2.0 has:host": {"lookup"},
    "license:or": set(),
}
"""Queries, each with the ids that it finds."""


def build_catalog(folder):
    """Build the Exchange in `folder`, and return its path."""
    registry, files = folder / "registry", {}
    for name, version, publisher, license_, body, more in RELEASES:
        text = f"---\nname: {name}\ndescription: The {name}.\nlicense: {license_}\n---\n{body}\n"
        source = made.write(folder / "work" / version / name, {"SKILL.md": text, **more})
        files[f"{name}-{version}.acx"] = made.packed(source, publisher=publisher, version=version)
    made.write(folder / "packed", files)
    run("cartex", "init", registry, "--publisher", made.PUBLISHER)
    run("cartex", "add", *(folder / "packed" / name for name in files), "--registry", registry)
    return made.build_exchange(folder, registry)
