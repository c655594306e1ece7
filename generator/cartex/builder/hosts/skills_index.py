"""Make Agent Skills discovery indexes, from which `npx skills add` installs.

That installer downloads every archive in the index that it is given. So besides the index of the
whole Exchange, each release has one in the folder of its page. This module does no I/O.
"""

from collections.abc import Iterable

from cartex.builder.hosts.downloads import SKILLS_FOLDER, SkillArchive
from cartex.builder.hosts.naming import NamedDownload, with_unique_names
from cartex.builder.pages.templates import page_path
from cartex.core.base.coordinates import Coordinate
from cartex.core.parsing import jsontext

_SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"


def page_folder(release: Coordinate) -> str:
    """Return the folder of a release's page, whose address is the one to give to the installer."""
    return page_path(release).removesuffix("index.html")


def release_index(release: Coordinate, archives: Iterable[SkillArchive]) -> tuple[str, bytes]:
    """Return the path and content of the index of one release's skills."""
    return index_file(page_folder(release), ((release, archive) for archive in archives), None)


def index_file(
    folder: str, archives: Iterable[tuple[Coordinate, SkillArchive]], operator: str | None
) -> tuple[str, bytes]:
    """Return the path and content of the index for `folder`, which is "" or ends with a slash.

    Each archive comes with the release that it is from.
    """
    to_archives = "../" * (folder + SKILLS_FOLDER).count("/") + SKILLS_FOLDER if folder else ""
    items = (NamedDownload(archive.name, release, archive) for release, archive in archives)
    skills = [
        {
            "name": name,
            "description": archive.description,
            "type": "archive",
            "url": to_archives + archive.path.removeprefix(SKILLS_FOLDER),
            "digest": archive.file.digest,
        }
        for name, _, archive in with_unique_names(items, operator)
    ]
    content = jsontext.compact({"$schema": _SCHEMA, "skills": skills})
    return f"{folder}{SKILLS_FOLDER}index.json", content
