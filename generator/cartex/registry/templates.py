"""Read the templates in a registry's `templates/` folder. This module writes nothing.

A template, as the ACX specification defines it, is an unsigned folder of Markdown and JSON files
that a visitor to the Exchange downloads and edits. It has nothing to do with the HTML templates of
the site's pages.
"""

from dataclasses import dataclass
from pathlib import Path

from cartex.author.tree import is_ignored_name
from cartex.core.base import names
from cartex.core.base.findings import Finding, Refused, error, refuse_errors
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.paths import path_flaw
from cartex.core.parsing.text import decode
from cartex.registry.layout import TEMPLATES, Registry
from cartex.system.files import files_under, located, read_input


@dataclass(frozen=True, slots=True)
class Template:
    """One template. Its id is the name of its folder, and its manifest is its `manifest.json`."""

    id: str
    manifest: JsonObject
    files: dict[str, str]
    """The text of each file, by its path in the template's folder."""

    @property
    def name(self) -> str:
        """Return the manifest's name, or a title made from the id if that is missing or TODO."""
        given = str(self.manifest.get("name") or "TODO")
        return self.id.replace("-", " ").title() if given.startswith("TODO") else given

    @property
    def download_path(self) -> str:
        """Return the path in the Exchange at which the template is offered as one JSON file."""
        return f"{TEMPLATES}/{self.id}.template.json"


def read_templates(registry: Registry) -> tuple[list[Template], list[Finding]]:
    """Return the valid templates, and the findings that say why the others were refused."""
    templates: list[Template] = []
    faults: list[Finding] = []
    for manifest in sorted((registry.root / TEMPLATES).glob("*/manifest.json")):
        try:
            with located(f"{TEMPLATES}/{manifest.parent.name}"):
                templates.append(_read_template(manifest.parent))
        except Refused as refusal:
            faults += refusal.findings
    return templates, faults


def _read_template(folder: Path) -> Template:
    refuse_errors(names.check_name(names.DOCUMENT_ID, folder.name, ""))
    files = {}
    for path in sorted(files_under(folder)):
        if any(map(is_ignored_name, path.split("/"))):
            continue
        with located(path):
            is_link = any(p.is_symlink() for p in (folder.parent, folder, folder / path))
            if is_link or path_flaw(path) or not path.endswith((".md", ".json")):
                raise Refused(
                    error("not-a-file", "A template holds only plain .md and .json files.")
                )
            files[path] = decode(read_input(folder / path))
    with located("manifest.json"):
        return Template(folder.name, jsontext.parse_object(files["manifest.json"]), files)
