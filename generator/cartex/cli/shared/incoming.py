"""Show what `install` or `update` is about to put on disk, and ask first where that is due.

By default this is a few plain lines: who signed it, and what is inside. `--verbose` adds the whole
verification report. This module prints and reads the terminal, and touches no file.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.output import print_line, print_notice, show_fields, show_findings
from cartex.cli.shared.tables import show_sections
from cartex.client.install.lock_file.lock import GitEntry
from cartex.client.install.operations.install_plan import Incoming
from cartex.client.sources.obtain import Obtained, Obtainer
from cartex.core.artifacts.description import Fact, fact_sections
from cartex.core.base.messages import count, listing
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import Integrity, plain
from cartex.core.trust.labels import Trust, only_doubts_name

_LISTED_KINDS = {
    "hook": "Runs without asking",
    "download-and-run": "Downloads and runs",
    "hidden-text": "Hidden text",
    "tool": "Asks to use",
    "waiver": "Waives the secret scan",
}
"""The kinds of fact that get a line each, with the words that begin it."""
_COUNTED_KINDS = {"script": "script", "binary": "binary file"}
_MOST_OF_A_KIND = 5


def preview_options(command: options.Command) -> options.Command:
    """Add --dry-run, --yes and --verbose."""
    for names, text in (
        (("-v", "--verbose"), "Show the whole verification report, and every fact and note."),
        (("-y", "--yes"), "Don't ask first at a terminal."),
        (("--dry-run",), "Show what would change, and change nothing."),
    ):
        command = click.option(*names, is_flag=True, help=text)(command)
    return command


def show_origin(title: str, item: Incoming, obtainer: Obtainer, *, verbose: bool) -> None:
    """Print a title, who signed the content or that nobody did, and any warnings about it."""
    if verbose and item.obtained:
        installing.show_obtained(title, item.obtained)
        return
    print_line(title, bold=True)
    if item.obtained:
        print_line(f"  {_signer_sentence(item.obtained, obtainer)}")
        findings = item.obtained.verified.report.findings
        show_findings(
            (f for f in findings if f.severity != "info" and not only_doubts_name(f)), indent="  "
        )
    else:
        print_line(f"  Unsigned. It comes straight from {item.origin}.")
    if verbose:
        show_fields({"commit": item.content.pin.version, "digest": item.content.pin.digest})
        show_findings(item.notes, indent="  ", err=True)
    else:
        show_warnings(item, indent="  ")


def show_warnings(item: Incoming, indent: str = "") -> None:
    """Print the warnings about an item, without the notes that only inform."""
    show_findings((note for note in item.notes if note.severity != "info"), indent=indent, err=True)


def _signer_sentence(obtained: Obtained, obtainer: Obtainer) -> str:
    """Say why the signer's key is believed. Call this before the device remembers new keys."""
    signature = obtained.verified.signature
    publisher, keyid = signature.publisher, signature.key.keyid
    known_keys = obtainer.sources.device.trust.publishers.get(publisher, {})
    is_new = keyid not in known_keys
    change = " It is not the key that you had for them before." if known_keys and is_new else ""
    if signature.key in obtainer.context.policy.signers:
        return f"Signed by the key that you named for {publisher}.{change}"
    if obtained.vouched_by:
        return f"Signed by the key that {obtained.vouched_by} lists for {publisher}.{change}"
    if obtained.verified.report.trust in (Trust.TRUSTED, Trust.LOCAL):
        return f"Signed by the key that your trust registry lists for {publisher}.{change}"
    if not is_new:
        return f"Signed by a key that you have accepted for {publisher} before."
    return f"Signed by a key that you haven't seen before. Check it with {publisher}: {keyid}"


def show_facts(facts: Sequence[Fact], *, in_full: bool) -> None:
    """Print every fact as a table, or else the most urgent ones and a count of the others."""
    if in_full:
        show_sections(fact_sections("What's inside", facts))
        return
    seen: Counter[str] = Counter()
    for fact in facts:
        seen[fact.kind] += 1
        if fact.kind in _LISTED_KINDS and seen[fact.kind] <= _MOST_OF_A_KIND:
            print_line(f"  {_LISTED_KINDS[fact.kind]}: {fact.detail} ({fact.where})")
    if unlisted := sum(max(seen[kind] - _MOST_OF_A_KIND, 0) for kind in _LISTED_KINDS):
        print_line(f"  There are {unlisted:,} more like these. --verbose lists them all.")
    if counts := [count(seen[kind], noun) for kind, noun in _COUNTED_KINDS.items() if seen[kind]]:
        print_line(f"  Holds {' and '.join(counts)}.")
    if hosts := dict.fromkeys(fact.detail for fact in facts if fact.kind == "host"):
        print_line(f"  Names {count(len(hosts), 'network host')}: {listing(hosts)}.")


def confirm_if_notable(facts: Iterable[Fact], verb: str) -> None:
    """At a terminal, ask whether to go on if anything can run or is hidden. Exit 1 on a no."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        return
    is_notable = any(fact.kind in (*_LISTED_KINDS, "script") for fact in facts)
    if is_notable and not click.confirm(f"{verb}?"):
        print_notice("Nothing was changed.")
        sys.exit(1)


def as_json(item: Incoming) -> JsonObject:
    """Return a cartridge's verification report, or what there is to say of unsigned content."""
    if item.obtained:
        return installing.obtained_json(item.obtained)
    entry = item.entry
    assert isinstance(entry, GitEntry)
    return {
        "ok": True,
        "kind": "folder",
        "integrity": Integrity.UNSIGNED,
        **entry.pin._asdict(),
        "source": entry.source,
        "upstream": {"repository": entry.source, "path": entry.path, "commit": entry.commit},
        "findings": plain(item.notes),
    }
