"""Follow what Python, JavaScript and PowerShell code fetches, through variables and into files.

It goes through the text once, line by line, and knows variables only by their names. It doesn't
follow a value into a function or into another file. Every text here is in lower case.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator

from cartex.core.review.facts.shell import (
    INTERPRETER,
    file_name,
    read_pipeline,
    runs_its_input,
)
from cartex.core.review.readings import matches_at, matches_on_lines_with

KEYWORDS = (
    *("urlopen", "urlretrieve", "requests.", "httpx.", "fetch(", "axios", ".download"),
    *("https.get(", "http.get(", "b64decode", "atob(", "frombase64", "base64'", 'base64"'),
)
"""Code can fetch something only if it holds one of these, or a fetching command of a shell."""

# Decoding counts as fetching, since a reviewer can't read that code either.
_SOURCE = re.compile(
    r"\b(?:urlopen|(?:requests|httpx|axios|https?|session|client)\.(?:get|post|request)|fetch|axios"
    r"|download(?:string|data)|(?:urlsafe_)?b64decode|atob|frombase64string)\("
    r"""|\b(?:iwr|irm|invoke-webrequest|invoke-restmethod|curl|wget) ++[-$"'h(]"""
    r"""|\bbuffer\.from\([^()\n]{0,2000}base64["']"""
)
_SOURCE_STARTS = (
    *(
        "urlopen",
        "requests.",
        "http.",
        "https.",
        "httpx.",
        "axios",
        "session.",
        "client.",
        "fetch(",
    ),
    *("download", "urlsafe_", "b64decode", "atob(", "frombase64", "buffer.from"),
    *("iwr ", "irm ", "invoke-", "curl ", "wget "),
)
_SINK = re.compile(
    r"(?:(?<![\w.$-])(?:exec|eval|execsync|function(?=\()(?<=new function))"
    r"|\b(?:(?:window|globalthis|builtins|child_process|cp)\.(?:eval|exec)|os\.(?:system|popen)"
    r"|(?:pickle|marshal)\.loads?|vm\.(?:run\w++|script))|\.execsync|scriptblock\]::create"
    r"|assembly\]::load|subprocess\.\w++(?=\([^\n]{0,200}shell ?= ?true))\(\s*+"
    r"|(?<![\w-])(?:iex|invoke-expression)(?: ++-command)?(?=[ (])"
    rf"""|(?<![\w.-])(?:eval|{INTERPRETER} ++-[ce]|{INTERPRETER} *+<<<) *+(?=["']?\$)"""
    rf"""|(?:sys\.executable|["']{INTERPRETER})[ ,"']++-[ce]["'], *+"""
    rf"""|["']{INTERPRETER}["']\], *+input ?="""
)
# Every match of `_SINK` is on a line that holds one of these, so other lines aren't searched.
_SINK_HINTS = (
    *("exec", "eval", "new function", "os.system", "os.popen", "pickle.", "marshal.", "vm.", "]::"),
    *("subprocess.", "iex", "invoke-ex", "-c ", "-e ", '-c"', "-c'", '-e"', "-e'", "<<<", "input"),
)
_FIRST_ARGUMENT = re.compile(r"(?:\([^()\n]{0,200}+\)|[^\n,;|`]){0,200}+")
_CALLBACK = re.compile(r"\.then\(\s*+eval\s*+\)")
_PARAMETER = re.compile(r"(?<![\w$])\(?(\w++)\)? *+=>|function ?\((\w++)\)")
_ASSIGNMENT = re.compile(
    r"(?:^|[;{])\s*+(?:(?:const|let|var|local|export) ++)?[${ ]*+(?:self\.|this\.)?(\w++)[ }]*+"
    r"(?:: ?[\w\[\]]++ *+)?\+?=(?![=>])"
)
_NAME = re.compile(r"(?<![\w.])[a-z_]\w*+|(?<=self\.)\w++|(?<=this\.)\w++")
_STRING = re.compile(r"""(?<!f)"[^"$\n]{0,200}+"|(?<!f)'[^'\n]{0,200}+'""")
_PATH = r"""(?:str\(|path\()?[rf]?(?P<path>[^\s,()]{1,200}+)"""
_DOWNLOAD_TO_FILE = re.compile(
    rf"(?:urlretrieve|\.downloadfile)\(\s*+(?:\([^()\n]{{0,200}}\)|[^,\n]){{1,300}}?,\s*+"
    rf"(?:filename=)?{_PATH}"
)
_OPEN = re.compile(rf"(?:\bopen|path|writefile(?:sync)?|createwritestream|writeall\w++)\({_PATH}")
_WRITE = re.compile(r"(?<![\w.])(\w++)\.write_|write|copyfileobj|\.pipe\(")
_PRINTED = re.compile(r"""(?:\b(?:echo|printf)(?: ++\S{1,10}+)?? ++["']?|^ *+)\$\{?(\w++)""", re.M)
_REMOTE_IMPORT = re.compile(
    r"""import(?:(?:scripts)?\(\s*+| ++|\b[^\n;"']{1,200}?\bfrom ++)["'`]https?://"""
)


class Flow:
    """The variables and files that hold something fetched, and the places where one is run."""

    def __init__(self, text: str, variables: dict[str, int]) -> None:
        """Read `text`. `variables` are those that shell commands fill, each with its offset."""
        self._text = text
        self._variables = dict(variables)
        self.files: dict[str, int] = {}
        """The name of each file that is written, and the offset at which its content is fetched."""
        self.runs: list[tuple[int, int]] = []
        """The offset of a fetch and of the place that runs its result."""
        for match in matches_at(("urlretrieve", ".downloadfile"), _DOWNLOAD_TO_FILE, text):
            self.files[file_name(match["path"])] = match.start()
        self._sources = [match.start() for match in matches_at(_SOURCE_STARTS, _SOURCE, text)]
        if self._sources or variables:
            self._follow_lines()
            self._find_sinks()
            self._find_pipes()

    def _origin(self, start: int, end: int) -> int | None:
        """Return the offset at which something that this code uses was fetched, if anything was."""
        index = bisect_left(self._sources, start)
        if index < len(self._sources) and self._sources[index] < end:
            return self._sources[index]
        names = _NAME.findall(_STRING.sub("", self._text[start:end])) if self._variables else ()
        return next((self._variables[name] for name in names if name in self._variables), None)

    def _follow_lines(self) -> None:
        """Note the variables and files that each line fills with something fetched."""
        starts = [*self._variables.values(), *self._sources[:1]]
        # The file may be opened shortly before the fetch.
        start = self._text.rfind("\n", 0, max(0, min(starts) - 300)) + 1
        opened, chain = None, None
        for match in re.compile(r"(?:[(=]\n|[^\n])++").finditer(self._text, start):
            line = match[0]
            if "(" in line and (file := _OPEN.search(line)):
                opened = file_name(file["path"])
            is_chained = line.lstrip().startswith(".")
            chain = origin = chain if is_chained else self._origin(*match.span())
            if origin is None:
                continue
            names = _ASSIGNMENT.findall(line) + re.findall(r"\b(?:as|for) (\w++)(?::| in )", line)
            names += (arrow or plain for arrow, plain in _PARAMETER.findall(line))
            for name in names:
                self._variables.setdefault(name, origin)
            if (write := _WRITE.search(line)) and (name := write[1] or opened):
                self.files.setdefault(name, origin)
            if callback := _CALLBACK.search(line):
                self.runs.append((origin, match.start() + callback.start()))

    def _find_sinks(self) -> None:
        """Note each call such as `exec(…)` whose first argument was fetched."""
        end = 0
        for sink in matches_on_lines_with(_SINK_HINTS, _SINK, self._text):
            if sink.end() >= end and (argument := _FIRST_ARGUMENT.match(self._text, sink.end())):
                end = argument.end()
                if (origin := self._origin(*argument.span())) is not None:
                    self.runs.append((origin, sink.start()))

    def _find_pipes(self) -> None:
        """Note each fetched value that is piped to an interpreter, as in `echo "$code" | sh`."""
        end = 0
        printed = (
            (match.end(), self._variables.get(match[1]))
            for match in matches_on_lines_with(("|",), _PRINTED, self._text)
        )
        fetched = (
            (match.start(), match.start()) for match in re.finditer(r"downloadstring\(", self._text)
        )
        for start, origin in sorted([*printed, *fetched], key=lambda pair: pair[0]):
            if origin is not None and start >= end:
                stages, end = read_pipeline(self._text, start + self._text.startswith('"', start))
                if any(map(runs_its_input, stages[1:])):
                    self.runs.append((origin, start))


def find_remote_imports(text: str) -> Iterator[int]:
    """Yield the offset of each JavaScript import from a URL."""
    if '"http' in text or "'http" in text or "`http" in text:
        yield from (match.start() for match in _REMOTE_IMPORT.finditer(text))
