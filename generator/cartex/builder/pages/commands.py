"""Make the shell commands that a release's page offers. Each one works as it is pasted.

A command that would fail is left out: all that install a withdrawn release, and those that need an
address that the registry's settings don't give. This module does no I/O.
"""

import shlex

from cartex.builder.hosts.offer import HostOffer, InstallCommands
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.kinds import KINDS
from cartex.registry.layout import Config
from cartex.registry.oci_names import release_tag
from cartex.registry.survey import Survey


def cartex_command(
    survey: Survey, coordinate: Coordinate, *, is_installable: bool
) -> tuple[str, str] | None:
    """Return the text before and after the Exchange's address, or None for a withdrawn release.

    The page's script supplies the address where the settings have none.
    """
    if survey.releases[coordinate].lifecycle.status == "withdrawn":
        return None
    if is_installable:
        return f"cartex install {shlex.quote(str(coordinate))} --from ", " --host claude"
    name = f"{coordinate.kind}:{coordinate}" if has_namesake(survey, coordinate) else coordinate
    return f"cartex get {shlex.quote(str(name))} --from ", ""


def has_namesake(survey: Survey, coordinate: Coordinate) -> bool:
    """Return whether an artifact of another kind has the same publisher and id."""
    others = (kind for kind in KINDS if kind != coordinate.kind)
    return any((kind, coordinate.publisher, coordinate.id) in survey.versions for kind in others)


def other_commands(
    survey: Survey, config: Config, offer: HostOffer, coordinate: Coordinate
) -> list[InstallCommands]:
    """Return the commands of the other programs that can get the release. None checks a signature."""
    if survey.releases[coordinate].lifecycle.status == "withdrawn":
        return []
    commands = offer.install_commands(coordinate)
    if config.oci:
        line = shlex.join(["oras", "pull", _oci_reference(config, coordinate)])
        commands.append(InstallCommands("oras", (line,)))
    return commands


def _oci_reference(config: Config, coordinate: Coordinate) -> str:
    prefix = (config.oci or "").removeprefix("oci://").rstrip("/")
    if config.uses_single_repository:
        return f"{prefix}:{release_tag(coordinate)}"
    folder, tag = KINDS[coordinate.kind].folder, coordinate.version.replace("+", "_")
    return f"{prefix}/{folder}/{coordinate.publisher}/{coordinate.id}:{tag}"
