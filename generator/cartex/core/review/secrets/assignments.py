"""Find a secret that is given to a telling name, in the forms that the base rules don't know.

Among them are a variable's default, a typed declaration, a value on the next line, a name and a
value in separate fields, and a password with punctuation. Each form is tried only after a telling
name and reads a bounded stretch of text, so the time is in proportion to the text.
"""

import re
import string
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from cartex.core.review.readings import ascii_lower, offsets_of
from cartex.core.review.secrets import values
from cartex.core.review.secrets.words import reads_as_words

# A value also ends at a closing tag, or at the next pair of a query or connection string.
VALUE = r"""(?P<value>(?:(?![&;,][\w-]{1,40}=|</)[^\s"'`\\]){6,500}+)"""
# A name such as `token_url` or `secretId` holds something about a secret, not the secret itself.
HARMLESS_NAME_ENDING = re.compile(
    r"(?:^|(?<=[_-])|(?<=[a-z])(?=[A-Z]))"  # A whole last word: `SENDGRID` doesn't end in `ID`.
    r"(?i:hash|sha\d*|digest|checksum|(?:uu)?id|(?:file)?(?:name|path)|ur[il]|file|type|arn|ref"
    r"|address|izer)s?$"
)

_KEYWORDS = ("secret", "token", "pass", "pwd", "_pw", "credential", "key", "auth")
_NAME_CHARACTERS = string.ascii_lowercase + string.digits + "_-"
_NAME_END = re.compile(r"[\w-]{0,50}+")
_UNBROKEN_TEXT = re.compile(VALUE)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# These are matched against a name's words in lower case, with one space between them.
_PASSWORD_NAME = re.compile(r"pass ?(?:w(?:or)?d|phrase)(?!s|less)|pwd\b|(?:\b|db)(?:pass|pw)$")
_NOT_A_PASSWORD = re.compile(
    r"\b(?:first|second|third|last|next|final|one|two|single|multi|forward|backward|render|compiler"
    r"|proxy|fastcgi|uwsgi|grpc|by|low|high|band|all|overall|must|is|to|on|per|n|num|test|check) pass$"
    r"|^(?:old ?)?pwd$"
)
_SECRET_NAME = re.compile(
    r"secret|(?<!public key )token(?!s|iz)|credential|\bauth$|^authorization$"
    r"|(?:api|access|private|account|auth|signing|encryption|master|app|client|consumer|licen[cs]e"
    r"|subscription|service|admin|session|shared|storage|hmac|jwt|webhook|deploy|role) ?key"
)
# A variable in capitals that ends in `_KEY` holds a secret, unless it is one of these.
_NOT_A_SECRET_KEY = re.compile(
    r"\b(?:pub|public|publishable|site|anon|host|gpg|pgp|ssh|cache|hash|sort|partition|primary|row"
    r"|object|idempotency|config|project|issue|verify|verifying) key$"
)

_CLOSE = r"""\\?["'`\]*]{0,3}+"""
_QUOTE = r"""(?:[bru@](?=["']))?\\?(?P<quote>"{3}\s{0,40}|'{3}\s{0,40}|["'`])"""
_TYPE = r"(?:\??: ?[\w\[\]|&'.<>?, ]{1,40}?(?= ?=)| ++(?:string|\[\]byte)|\[\d*+\])"
_ASSIGN = rf"{_CLOSE}{_TYPE}?[ \t]{{0,80}}+(?:[:?]?=>?|\|\|=|\?\?=|<-|:(?:-(?=\w))?)[ \t]{{0,80}}+"


class _Form(NamedTuple):
    """One way to write a value after a name."""

    after: re.Pattern[str]
    before: re.Pattern[str] | None
    """What must come just before the name, if anything must."""
    is_certain: bool
    """Whether the form shows that this is the name's value. If not, it must look random."""


def _form(after: str, before: str = "", *, is_certain: bool = True) -> _Form:
    return _Form(
        re.compile(after + VALUE), re.compile(before + r"\Z") if before else None, is_certain
    )


_FORMS = (
    # NAME=value, name: Optional[str] = "value", ${NAME:-value}
    _form(rf"{_ASSIGN}(?:{_QUOTE})?"),
    # The value is on the next line, or in brackets, or is wrapped as in SecretStr("value").
    _form(
        rf"{_ASSIGN}(?:(?:new )?(?:\[\]byte|\w{{0,20}}(?:str|string|secret))?\()?\s{{0,80}}+{_QUOTE}"
    ),
    _form(
        r":[ \t]{0,9}+\r?\n[ \t]{1,80}+(?=[^\s:]{6,500}+[ \t\r]{0,9}+(?:\n|\Z))", is_certain=False
    ),
    # process.env.NAME || "value", name = given or "value", name = getenv("OTHER", "value")
    _form(rf"{_CLOSE}\)? ?(?:\|\||\?\?|\?:| or )\s{{0,80}}+{_QUOTE}"),
    _form(
        rf"{_ASSIGN}[^\n]{{1,80}}?(?:\|\||\?\?| or|env\w{{0,9}}(?:\.get)?\([^\n,]{{1,60}}+,) ?{_QUOTE}"
    ),
    # getenv("NAME", "value"), define('NAME', 'value'), add_argument("--name", default="value")
    _form(rf"""["'],\s{{0,80}}+{_QUOTE}""", r"""\w\(\s*+["']"""),
    _form(rf"""["'],[^\n()]{{0,60}}?default ?= ?{_QUOTE}"""),
    # The name and the value are two fields, as in Kubernetes, .NET settings and Terraform.
    _form(
        r"""\\?["']?(?:,| \{)?\s{1,80}+(?:(?:type|description|sensitive)\b[^\n]{1,120}+\s{1,80}+){0,3}"""
        rf"""\\?["']?(?:value|default)\\?["']? {{0,20}}+[:=] {{0,9}}+(?:{_QUOTE})?"""
    ),
    _form(rf"""\\?["'],\\?["']value\\?["']:{_QUOTE}"""),
    _form(r"</(?:key|name)>\s{0,80}+<(?:string|value)>"),
    # ENV NAME value, #define NAME "value", and a line of .netrc
    _form(
        rf" {{1,40}}+(?:{_QUOTE})?",
        r"(?:\b(?:env|setx?|setenv|define)(?: -\w++)?|\blogin \S++)\s++",
    ),
    # setApiKey("value")
    _form(rf"\(\s{{0,80}}+{_QUOTE}", is_certain=False),
    # Authorization: Token value, and "the API key is value"
    _form(rf"""{_CLOSE}(?::? ["']?(?:is|token|basic))? {{1,40}}+(?:{_QUOTE})?""", is_certain=False),
)
# In these, a command or a keyword shows that the value is a password, and there is no name.
_UNNAMED_PASSWORDS = [
    re.compile(start + VALUE)
    for start in (
        r"""curl [^\n]{0,200}?(?:-u ?|--user[ =])["']?[^\s:]{1,80}+:""",
        r"""sshpass -p ?["']?""",
        r"""mysql(?:dump|admin)? [^\n]{0,200}?(?<= )-p["']?""",
        r"""(?:identified by|with password) ["']""",
    )
]
_TEMPLATE = re.compile(
    r"\$[{(]|\{\{|://|^[<\[(]|^[.~]*+/|^-|[(\[<]\w*+[)\]>]|\{[\w.]*+\}|%[(\w]\w*+[)%]|^\$[A-Z_0-9]++$"
    r"|^\$\d\w?\$|^#[0-9a-fA-F]{6}$"
)


class _Kind(Enum):
    """What a name says that its value is."""

    PASSWORD = auto()
    KEY = auto()


def assigned_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each real-looking value. They may overlap, and are in no order."""
    lowered, name_end = ascii_lower(text), 0
    for offset in offsets_of(_KEYWORDS, lowered):
        if offset < name_end or not (rest := _NAME_END.match(lowered, offset)):
            continue
        name_end = rest.end()
        earliest = max(0, offset - 60)
        name_start = earliest + len(lowered[earliest:offset].rstrip(_NAME_CHARACTERS))
        kind = _kind_of(text[name_start:name_end])
        if kind and not lowered.endswith("class ", 0, name_start):
            yield from _values_after(text, lowered, name_start, name_end, kind)
            # Skip the names inside a long value, or that value would be judged once for each.
            if (unbroken := _UNBROKEN_TEXT.match(lowered, name_end)) and len(unbroken[0]) > 200:
                name_end = unbroken.end() - 30
    for pattern in _UNNAMED_PASSWORDS:
        for match in pattern.finditer(lowered):
            value = text[slice(*match.span("value"))]
            if values.looks_real(value, is_password=True):
                yield match.span("value")


@lru_cache(4096)
def _kind_of(name: str) -> _Kind | None:
    """Return what a name such as `DB_PASS` or `apiKey` holds, or None if it is no secret."""
    if HARMLESS_NAME_ENDING.search(name):
        return None
    words = " ".join(_WORD.findall(name)).lower()
    if _PASSWORD_NAME.search(words) and not _NOT_A_PASSWORD.search(words):
        return _Kind.PASSWORD
    is_key_variable = name.endswith("_KEY") and not _NOT_A_SECRET_KEY.search(words)
    return _Kind.KEY if is_key_variable or _SECRET_NAME.search(words) else None


def _values_after(
    text: str, lowered: str, name_start: int, name_end: int, kind: _Kind
) -> Iterator[tuple[int, int]]:
    for form in _FORMS:
        match = form.after.match(lowered, name_end)
        if not match:
            continue
        if form.before and not form.before.search(lowered, max(0, name_start - 80), name_start):
            continue
        start, end = match.span("value")
        is_quoted = bool(match.groupdict().get("quote"))
        value = text[start:end] if is_quoted else text[start:end].rstrip(",;.)}")
        if not value.isascii() or values.PLACEHOLDER.search(value):
            continue
        is_password = kind is _Kind.PASSWORD and form.is_certain
        if _is_generated(value, form) or (is_password and _is_chosen_password(value, is_quoted)):
            yield start, start + len(value)


def _is_generated(value: str, form: _Form) -> bool:
    """Return whether `value` looks like a key that a program made."""
    if values.looks_random(value):
        return True
    if not form.is_certain:  # A commit or a request may follow a word such as "token" in prose.
        return False
    is_literal = re.fullmatch(r"[\w+=-]++", value) is not None
    return is_literal and values.looks_real(value, is_password=False)


def _is_chosen_password(value: str, is_quoted: bool) -> bool:
    """Return whether `value` looks like a password that a person chose, and not like code."""
    if len(value) < 6 or not (re.search(r"\d", value) and re.search("[A-Za-z]", value)):
        return False
    if _TEMPLATE.search(value) or values.SAMPLE_PASSWORD.search(value):
        return False
    if not is_quoted and re.search(r"^[$%*&]|[(\[{<>|]", value):
        return False
    is_name = re.fullmatch(r"[$@]?[A-Za-z]\w*+(?:[._/:-]\w++)++|\$\w++", value)
    return not (is_name and (value.isupper() or reads_as_words(re.sub(r"[\W\d]+", "_", value))))
