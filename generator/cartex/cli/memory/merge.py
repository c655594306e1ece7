"""`cartex memory merge`: combine the unsigned memories (SAVE rows) of copies of one cartridge.

It reads every copy, and rewrites FILE or writes to -o. It notes the merged rows in this device's
state, after which the device treats them as its own.
"""

from pathlib import Path

import click

from cartex.agent.memory import list_memories, merge_memory, salt_path
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, print_notice, refusal_as_json
from cartex.core.base.messages import count


@click.command("merge")
@click.argument("file", type=options.PATH)
@click.argument("others", metavar="OTHER...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, metavar="FILE", help="Write here, and leave FILE as it is."
)
@options.as_json
def command(file: Path, others: tuple[Path, ...], output: Path | None, as_json: bool) -> None:
    """Merge the SAVE memories of other copies of a cartridge into FILE.

    These memories are not signed, and this device accepts all that you merge, so merge only copies
    that you trust.
    """
    with refusal_as_json(file, as_json):
        merged = merge_memory(file, list(others), output)
        save_rows = [row for row in list_memories(merged) if row.state != "rom"]
    quarantined = sum(row.state == "quarantined" for row in save_rows)
    if as_json:
        print_json(
            {
                "path": str(output or file),
                "ok": True,
                "memories": len(save_rows),
                "quarantined": quarantined,
            }
        )
    else:
        print_line(
            f"{output or file} holds {count(len(save_rows), 'SAVE memory', 'SAVE memories')}."
        )
    if quarantined:
        print_notice(
            f"{quarantined:,} are quarantined and won't be used here. They are marked as foreign, are "
            f"about another codebase, or were recorded with a salt other than {salt_path()}."
        )
