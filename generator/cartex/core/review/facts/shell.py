"""Read the command lines that fetch something, and tell what becomes of what they fetch.

The commands may stand in a script, in Markdown or in a string of another language, so this is no
parser of any one shell. It reads from the fetching command to the end of its pipeline. Every text
here is in lower case.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cartex.core.review.readings import offsets_of

KEYWORDS = (
    *("curl", "wget", "aria2c", "iwr", "irm ", "invoke-", "start-bits", "certutil", "bitsadmin"),
    *("base64 -", "xxd -r"),
)
"""A text can hold a fetching command only if it holds one of these."""

SHELL = r"(?:ba|z|da|k|fi|t?c|a)?sh|\$\{?(?:shell|bash)\}?"
INTERPRETER = (
    rf"(?:{SHELL}|python[\d.]*+|\$\{{?python\w*+\}}?|py|node(?:js)?|deno|bun|perl|ruby|php|lua"
    r"|rscript|osascript|pwsh|powershell|cmd)(?:\.exe)?"
)
"""The pattern for a program that runs the code that it is given."""

# Decoding counts as fetching, since a reviewer can't read that code either.
_FETCH = re.compile(
    r"(?:(?<![\w.-])|(?<=\\n))(?:(?P<decoder>base64 ++-(?:-decode|\w?d\w?)|xxd -r)\b"
    r"|(?P<program>curl|wget|aria2c|iwr|irm|invoke-webrequest|invoke-restmethod|start-bitstransfer"
    r"""|certutil|bitsadmin)(?:\.exe)?["']?(?=[ \t]))"""
)
_ADDRESS = re.compile(r"\w[.:/]\w|//|[$%<{]|\burl\b|localhost|\s-\w")
_PUNCTUATION = re.compile(r"""\|[ \t]*+\n|\|\||&&|\\.|[\n"'`;|()]|\s#\s""")
_WORD = re.compile(r"""(?:\$\([^()\n]{0,100}\)|[^\s()<>`,])++|[<>]++""")
_WRAPPERS = {
    *("sudo", "doas", "env", "command", "exec", "nohup", "time", "timeout", "nice", "stdbuf"),
    *("setsid", "busybox", "xargs", "uv", "run", "&", "{"),
}
_REMOTE_WRAPPERS = frozenset(["ssh", "docker", "podman", "kubectl", "chroot", "su", "wsl"])
_INTERPRETER = re.compile(INTERPRETER)
_RUNS_INPUT = re.compile(r"\b(?:exec|eval)\b|\$\(cat\)|/dev/stdin")
_BEFORE_SUBSTITUTION = re.compile(
    rf"""(?<![\w.-])(?:(?:{INTERPRETER}|source|\.)["']?(?: ++-[\w-]*+){{0,8}}"""
    r"""(?: ++(?:< *+)?<\(|(?: ++/dev/stdin)? *+<<< *+["']?\$\(|(?<=[cer]) ++\\?["']*+(?:\$\(|`))"""
    r"""|eval ++\\?["']?(?:\$?\(|`))\s*+(?:sudo ++)?(?:[\w/]*/)?\Z"""
)
_ASSIGNED_TO = re.compile(r"""(?<!\w)(\w++)=["']?(?:\$\(|`) *+\Z""")
_OUTPUT_OPTION = re.compile(
    r"(?:-[a-z]{0,8}o|--output(?:-document)?|--out|-outf(?:ile)?|-destination|>++)(?:=(.+))?"
)


class Fetch(NamedTuple):
    """A command that fetches something, with the rest of its pipeline."""

    start: int
    is_run: bool
    """Whether the result goes straight to an interpreter, through a pipe or a substitution."""
    files: list[str]
    """The names of the files in which the result may be saved."""
    variable: str | None
    """The variable that is given the result."""
    is_archive: bool


def file_name(word: str) -> str:
    """Return the last part of a path without quotes and variable marks, to compare it by."""
    name = re.split(r"[/\\]", re.sub(r"""["'${}%]""", "", word).partition("?")[0].rstrip("\\"))[-1]
    return name.partition("(")[0].rstrip(".,;:")  # A name may go on with `$(uname)`.


def find_fetches(text: str) -> Iterator[Fetch]:
    """Yield each command that fetches or decodes something."""
    end = 0
    for offset in offsets_of(KEYWORDS, text):
        if not (command := _FETCH.match(text, offset)):
            continue
        before = text[max(0, offset - 120) : offset]
        if command["decoder"]:  # It is fed by the start of the pipeline, as in `$(echo … | `.
            before = re.sub(r"(?<=[(`])(?:echo|printf|cat) [^()`\n]*+\Z", "", before)
        is_substituted = before.rstrip().endswith(("(", "`", "/", "sudo"))
        is_run = bool(is_substituted and _BEFORE_SUBSTITUTION.search(before))
        if offset < end:  # It is inside a pipeline that was read already.
            if is_run:
                yield Fetch(offset, True, [], None, False)
            continue
        stages, end = read_pipeline(text, command.end())
        if command["decoder"] or _ADDRESS.search(stages[0]) or before.endswith("xargs "):
            is_run = is_run or any(map(runs_its_input, stages[1:]))
            variable = _ASSIGNED_TO.search(before) if is_substituted else None
            files = list(_saved_files(command["program"], stages))
            is_archive = bool(re.search(r"\.(?:tar|tgz|zip)\b|\btar ", " ".join(stages)))
            yield Fetch(offset, is_run, files, variable and variable[1], is_archive)


def read_pipeline(text: str, start: int) -> tuple[list[str], int]:
    """Return the commands of the pipeline that goes on from `start`, and the offset of its end."""
    stages, quote, in_backticks, depth, end = [], "", False, 0, len(text)
    for match in _PUNCTUATION.finditer(text, start):
        mark, offset = match[0], match.start()
        if mark in ('"', "'"):
            quote = "" if quote == mark else quote or mark
        elif mark in ("(", ")"):
            depth += 1 if mark == "(" else -1
        elif mark == "`" and (in_backticks or text[offset - 1] in ' ="/'):
            in_backticks = not in_backticks
        elif mark[0] == "|" and mark != "||":
            if not quote or " " in (text[offset - 1], text[offset + 1 : offset + 2]):
                stages.append(text[start:offset])
                start = match.end()
        elif mark in ("\n", "`") or (mark[0] != "\\" and not quote and depth <= 0):
            end = offset
            break
    return [*stages, text[start:end]], end


def runs_its_input(command: str) -> bool:
    """Return whether a command in a pipeline runs what it reads as code."""
    if re.search(rf">\( *+(?:{SHELL})\b", command):
        return True
    words = [word.strip("\"'\\").rstrip(".:") or word for word in _WORD.findall(command)]
    program, *arguments = _without_wrappers(words) or [""]
    if program in ("iex", "invoke-expression") or (program == "-" and words[0] == "uv"):
        return True
    if program in ("source", "."):
        return "/dev/stdin" in arguments
    if not _INTERPRETER.fullmatch(program.rpartition("/")[2]):
        return False
    is_shell = re.fullmatch(SHELL, program.rpartition("/")[2])
    for word in arguments:
        if word in ("-", "--", "/dev/stdin") or word[0] in "<>#&" or word.isdigit():
            break
        if is_shell and re.fullmatch("-[a-z]*s[a-z]*", word):
            break
        if re.fullmatch("-[a-z]*c" if is_shell else "-[a-z]?[a-z]?[cemrp]|--eval", word):
            # The code is an argument, so the input is data unless that code runs it.
            return bool(_RUNS_INPUT.search(command)) or "xargs" in words or arguments[-1] == "-"
        if not word.startswith("-"):
            # If this word names a script, the input is data. Otherwise it is prose.
            return not re.search(r"\w\.\w|[/$]", word)
    return True


def _without_wrappers(words: list[str]) -> list[str]:
    """Return the words from the real program on, without a start such as `sudo -u deploy`."""
    previous = ""
    for index, word in enumerate(words):
        name = word.rpartition("/")[2]
        if name in _REMOTE_WRAPPERS:
            rest = (at for at in range(index, len(words)) if _INTERPRETER.fullmatch(words[at]))
            return words[next(rest, index) :]
        is_option = index > 0 and (word[0] in "-0123456789" or word == "{}") and word != "-"
        is_value = re.fullmatch("-[a-z]?[ug]|--user|--group", previous)
        if not (name in _WRAPPERS or is_option or is_value or "=" in word or word == "$sudo"):
            return words[index:]
        previous = word
    return []


def _saved_files(program: str | None, stages: list[str]) -> Iterator[str]:
    """Yield every name under which the pipeline may save what it fetches.

    Letter case is lost here, so `-o NAME` can't be told from `-O URL`. Both give the right name.
    """
    words = _WORD.findall(stages[0])
    keeps_name = program in ("wget", "aria2c", "certutil", "bitsadmin", "start-bitstransfer")
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if option := _OUTPUT_OPTION.fullmatch(word):
            yield file_name(option[1] or following)
        keeps_name |= bool(re.fullmatch("-[a-z]{0,8}o[a-z]{0,8}|--remote-name", word))
    if keeps_name and len(stages) == 1:
        yield from (file_name(word) for word in words if re.search(r"[/\\.]", word))
    for stage in stages[1:]:
        saved = re.search(
            r"(?:\b(?:tee|out-file|set-content)(?: ++-\w++)*+ |>) *+([^\s>]++)", stage
        )
        if saved and not re.match(r"\s*+(?:jq|grep|python)", stage):
            yield file_name(saved[1])
