"""Find the places where a text fetches code and runs it, in one step or in two.

Fetching data is not such a place, and neither is running a file that the text didn't fetch. The two
steps are matched by the name of the file or variable, and must be in the same text.
"""

import re
from collections.abc import Iterator

from cartex.core.review.facts import programs, shell
from cartex.core.review.facts.runners import find_runners
from cartex.core.review.facts.shell import INTERPRETER, file_name
from cartex.core.review.readings import offsets_of

_LONGEST_DETAIL = 240
_LINES_AFTER_UNPACKING = 8

# A list of arguments, as in `["npx", "-y", "name"]`, is read as the command line that it makes.
_ARGUMENT_LIST = re.compile(
    r"""["'](?:(?<=[\[(]["'])|(?<=\s["']))(?:[\w/]{0,40}/)?"""
    r"(?:p?np[mx]|yarn|bunx?|uvx?|pipx|deno|curl|wget|git|sudo|cmd|(?:ba|z)?sh|powershell|pwsh)"
    r"""(?:\.cmd|\.exe)?(?:["']\s*+,\s*+(?:["']?args["']?\s*+[:=]\s*+)?\[?\s*+f?["'][^"'\n]*+"""
    r"""|["']?\s*+,\s*+[\w.]++(?=\s*+[,\]])|(?<=\w)\s*+,\s*+f?["'][^"'\n]*+)++"""
)
_BETWEEN_ARGUMENTS = re.compile(
    r"""["']?\s*+,\s*+(?:["']?args["']?\s*+[:=]\s*+)?\[?\s*+(?:f?["'])?"""
)
_SHELL_SPELLINGS = {"${ifs}": "      ", "$ifs": "    ", "\\|": " |"}
_JSON_SPELLINGS = {"\\\\": "\\\\", "\\n": " \n", "\\t": "  ", '\\"': ' "'}

_OPERAND = r"""[rf]?(?P<operand>["']?[^\s;|&<>()`,\]]{1,200}+)"""
_OPTIONS = r"(?: ++(?:-[\w-]*+(?: ++(?:bypass|unrestricted|remotesigned))?|/[a-z]{1,7}(?= )))*+"
_COMMAND_START = r"""(?:^|[;&|`]|\b(?:then|do|run|sudo|exec|nohup|call|start) |\$ )[ \t]*+"""
# Each of these runs the file that is its operand, or makes it ready to be run.
_RUN_FILE = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"""(?<![\w.-])(?:{INTERPRETER}|source|\.(?<!\S\.)|uv run|(?:deno|go|bun) run|java -jar"""
        r"|start-process|invoke-item|import-module|msiexec|installer -pkg|dpkg -i|rpm -[iu]\w*+"
        r"|(?:apt|apt-get|dnf|yum|pip3?) install|install -m ?0?[57]\d\d"
        rf"|chmod(?: -r)? ++(?:[ugoa]*+[+=][rw]*+x\w*+|0?[1357]\d\d)){_OPTIONS}"
        rf"""(?: *+< *+| ++|["'], *+\[?)(?:str\()?{_OPERAND}""",
        rf"""{_COMMAND_START}(?:\w++=\S*+ ++){{0,8}}(?=["']?(?:[./~$%]|[\w-]++\.(?:exe|bat|cmd)\b))"""
        rf"{_OPERAND}(?![ \t]*+[=`])",
        r"(?:\b(?:subprocess\.\w++|os\.(?:system|startfile|exec\w++)|run_path|exec(?:file)?(?:sync)?"
        r"|spawn(?:sync)?|fork|require|import)\(\s*+\[?\s*+(?:sys\.executable, *+|open\()?"
        rf"|\bchmod(?:sync)?\((?=[^\n]{{0,200}}(?:0o?[57]\d\d|s_ix|s_iexec)))(?:str\()?{_OPERAND}",
        rf"\b(?:cat|get-content) ++{_OPERAND}"
        rf"(?: ++-raw)?(?: *+\| *+(?:sudo ++)?(?:{shell.SHELL}|iex|invoke-expression)\b)",
    )
]
_CLONE = re.compile(r"git clone((?: ++[^\s;&|`]++){1,12})")
_ENTER = re.compile(rf"\b(?:cd|pushd) ++{_OPERAND}")
_UNPACK = re.compile(r"\b(?:tar ++-?\w{0,8}x|unzip |expand-archive )")
_RUN_IN_FOLDER = re.compile(
    rf"{_COMMAND_START}(?:(?P<script>\.[/\\]\w|{INTERPRETER} ++(?:\./)?[\w/-]++\.\w)"
    r"|make(?: ++(?:install|all|-)|[ \t]*+(?:$|[;&]))|npm ++(?:install|ci|start|run)\b"
    r"|(?:uv )?pip3? ++install ++(?:-e ++)?[\"']?\.|uv (?:sync|run)\b|(?:cargo|go) run\b)",
    re.MULTILINE,
)


def find_download_and_run(text: str, lowered: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and the text of each command that fetches code and runs it.

    `lowered` is `text` in lower case. Two steps on different lines are given together, at the first.
    """
    plain = _with_plain_spelling(lowered)
    one_step = [*find_runners(plain), *programs.find_remote_imports(plain)]
    steps = [(offset, offset) for offset in one_step]
    fetches = list(shell.find_fetches(plain))
    steps += ((fetch.start, fetch.start) for fetch in fetches if fetch.is_run)
    files = {name: fetch.start for fetch in reversed(fetches) for name in fetch.files}
    if fetches or offsets_of(programs.KEYWORDS, plain):
        variables = {fetch.variable: fetch.start for fetch in fetches if fetch.variable}
        flow = programs.Flow(plain, variables)
        steps += flow.runs
        files |= flow.files
    steps += _files_that_are_run(plain, files)
    steps += _folders_that_are_run(plain, [fetch.start for fetch in fetches if fetch.is_archive])
    yield from _describe(text, plain, steps)


def _with_plain_spelling(text: str) -> str:
    """Rewrite escapes and lists of arguments as a plain command line, keeping every offset."""
    is_json = text[:200].lstrip().startswith(("{", "["))
    if is_json and "\\" in text:
        text = re.sub(r'\\[\\nt"]', lambda escape: _JSON_SPELLINGS[escape[0]], text)
    for spelling, plain in _SHELL_SPELLINGS.items():
        text = text.replace(spelling, plain)
    return _ARGUMENT_LIST.sub(
        lambda match: _BETWEEN_ARGUMENTS.sub(lambda gap: " " * len(gap[0]), match[0]), text
    )


def _files_that_are_run(text: str, files: dict[str, int]) -> Iterator[tuple[int, int]]:
    """Yield the offsets at which a file is fetched and run, for each of `files` that is run."""
    files = {name: at for name, at in files.items() if re.search("[a-z]", name) and name != "null"}
    for pattern in _RUN_FILE if files else ():
        for match in pattern.finditer(text):
            fetched = files.get(file_name(match["operand"]))
            if fetched is not None:
                yield fetched, match.start("operand")


def _folders_that_are_run(text: str, archives: list[int]) -> Iterator[tuple[int, int]]:
    """Yield the offsets at which a repository or an archive is fetched, and its code is run."""
    end = 0
    clones = {match.start(): match[1].split() for match in _CLONE.finditer(text)}
    for start in sorted([*clones, *archives]):
        if start < end:
            continue
        lines = text[start : start + 2000].split("\n", _LINES_AFTER_UNPACKING + 1)
        limit = start + len("\n".join(lines[: _LINES_AFTER_UNPACKING + 1]))
        end = start + min(len(lines[0]), 200)
        if start in clones:
            folders = {file_name(word).removesuffix(".git") for word in clones[start]}
            run = _run_in_folder(text, start, limit, folders)
        else:
            unpack = _UNPACK.search(text, start, limit)
            run = _run_in_folder(text, unpack.end(), limit, None) if unpack else None
        if run is not None:
            yield start, run


def _run_in_folder(text: str, start: int, end: int, folders: set[str] | None) -> int | None:
    """Return the offset of a command that runs code from one of `folders`, or from any if None."""

    def is_inside(path: str) -> bool:
        return folders is None or not folders.isdisjoint(map(file_name, path.split("/")))

    entered = (cd.end() for cd in _ENTER.finditer(text, start, end) if is_inside(cd["operand"]))
    inside_from = next(entered, end)
    for run in _RUN_IN_FOLDER.finditer(text, start, end):
        path = re.split(r"[\s;&]", text[run.end() - 1 : run.end() + 200])[0]
        path = run[0].split()[-1][:-1] + path
        is_local = run["script"] and (folders is not None or run["script"].startswith("."))
        if run.start() >= inside_from or (is_local and is_inside(path)):
            return run.end() - 1
    return None


def _describe(text: str, plain: str, steps: list[tuple[int, int]]) -> Iterator[tuple[int, str]]:
    """Yield one description for each fetch, leaving out those that an earlier one shows."""

    def command_at(offset: int, *, from_start: bool) -> tuple[int, int]:
        before = plain[max(0, offset - 80) : offset] if from_start else ""
        start = offset - len(re.split(r"[\n`]", before)[-1])
        rest = re.match(r"(?:[|(] *+\n|[^\n`])*+", plain[offset : offset + _LONGEST_DETAIL])
        return start, offset + (rest.end() if rest else 0)

    shown_until, previous = 0, None
    for fetched, run in sorted(steps):
        if fetched < shown_until or fetched == previous:
            continue
        is_inner = run < fetched or plain[max(0, fetched - 2) : fetched].endswith(("(", "."))
        start, shown_until = command_at(fetched, from_start=is_inner)
        commands, previous = [text[start:shown_until]], fetched
        if not start <= run < shown_until:
            commands.append(text[slice(*command_at(run, from_start=True))])
        width = _LONGEST_DETAIL // len(commands)
        yield fetched, " … ".join(" ".join(command.split())[:width] for command in commands)
