from pathlib import Path

import click

from cartex.cli import options
from cartex.cli.checking import context_from, show_report
from cartex.cli.output import emit, say, show_findings
from cartex.cli.signing import refusal_as_json
from cartex.cli.tables import show_sections
from cartex.client.install import install
from cartex.client.skills_folder import SkillsFolder
from cartex.core.cartridge.artifact import load_cartridge
from cartex.core.reports import fact_sections, plain
from cartex.core.text import count, listing
from cartex.system.files import located, read_input


@click.command("install")
@click.argument("file", type=options.PATH)
@click.option(
    "--dir", "folder", type=options.PATH, required=True, help="Each skill lands in DIR/<name>/."
)
@options.trust
@options.signer
@options.require
@options.as_json
def command(
    file: Path,
    folder: Path,
    trust: Path | None,
    signer: Path | None,
    require: str | None,
    as_json: bool,
) -> None:
    """Verify a cartridge, then write its skills exactly as their author had them."""
    with refusal_as_json(file, as_json):
        with located(file):
            verified, cartridge = load_cartridge(
                read_input(file), context_from(trust, signer, require)
            )
        with SkillsFolder.opened(folder) as skills:
            findings = install(verified, cartridge, skills)
    show_findings(findings, err=True)
    names = [skill.name for skill in cartridge.skills]
    if as_json:
        emit(
            {
                "path": str(file),
                **verified.report.to_json(),
                "skills": names,
                "facts": plain(cartridge.facts()),
            }
        )
    else:
        show_report(file, verified.report)
        show_sections(fact_sections("What's inside", cartridge.facts()))
        say(f"Installed {count(len(names), 'skill')} in {folder}: {listing(names)}")
