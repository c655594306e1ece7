"""Find the network hosts that a text names, each in the one spelling that an allow list needs.

A host is given in lower case and in ASCII, without user, port or final dot. An IPv4 address is in
dotted decimal, and an IPv6 address is in its short form in brackets. If the start of a name is a
variable, as in `https://$region.example.org`, it is given as `*.example.org`. No name is looked up.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address

from cartex.core.review.readings import offsets_of

# After these schemes, even a name without a dot is a host.
_NETWORK_SCHEME = re.compile(
    r"https?|wss?|[st]?ftps?|ssh|scp|git|svn|rsync|smb|nfs|telnet|tcp|udp|tls|socks\d\w?|grpcs?"
    r"|rts?ps?|rtmps?|ldaps?|smtps?|imaps?|mqtts?|amqps?|nats|rediss?|postgres(?:ql)?|mysql|mongodb"
)
# After these comes a path, a bucket or a module, even if it has dots.
_LOCAL_SCHEMES = frozenset(
    ("file", "unix", "sqlite", "s3", "s3a", "gs", "gcs", "az", "pkg", "skill", "res", "user")
)
_SCHEME = re.compile(r"[a-z][a-z0-9]*+(?:\+[a-z0-9]++)*+\Z")
_XML_NAMESPACE = re.compile(r"""xmlns(?::[\w-]++)?=\\?["']https?\Z""")

_VARIABLE = r"\$?\{\{[^{}\n/]{0,80}\}\}|\$?\{[^{}\s/]{0,80}\}|\$\w++|<[\w -]{1,40}>|%s|\*"
_USER = re.compile(rf"(?:(?:{_VARIABLE}|[^\s/?#@])*+@)++")
_PLAIN_USER = re.compile(rf"(?:{_VARIABLE}|[\w.~%:+=!@-])*+")
_IGNORED_IN_NAMES = r"\xad\u200b\u2060\ufeff"
_IPV6 = r"\[[0-9a-f:.]{2,45}(?:%\w{1,20})?\]"
_URL_HOST = re.compile(
    rf"{_IPV6}|(?P<variable>(?:[\w.-]{{0,63}}+(?:{_VARIABLE})){{1,4}}[\w-]*+(?=\.\w))?"
    rf"(?P<name>(?:[\w.{_IGNORED_IN_NAMES}\u24b6-\u24e9-]|%[0-9a-f]{{2}}|[。．｡](?=[a-z0-9]))++)"
)
_IPV4 = r"\d{1,3}(?:\.\d{1,3}){3}"
_DOTTED = rf"(?:{_IPV4}|(?:[\w-]{{1,63}}+\.){{1,30}}[a-z][a-z0-9-]{{1,62}}+)(?![\w-]|\.\w)"
_HOST = rf"(?P<host>{_DOTTED}|{_IPV6}|localhost\b)"

# Where a dotted word could also be a file or an attribute, it must have one of these endings.
_LIKELY_HOST = re.compile(
    r"\.(?:com|org|net|edu|gov|mil|biz|io|ai|co|dev|app|cloud|xyz|top|site|online|tech|me|tv|us|uk"
    r"|de|fr|nl|eu|ru|cn|jp|kr|br|au|ca|ch|tk|internal|local|lan|corp|onion|example|invalid)\Z"
    r"|^[\d.]++\Z|^\[|^localhost\Z"
)
_FILE_NAME = re.compile(
    r"\.(?:sh|py|js|ts|md|rs|pl|rb|ps1|txt|log|jsonl?|ya?ml|toml|xml|html?|csv|cfg|conf|ini|env|pem"
    r"|pub|key|crt|zip|tar|t?gz|xz|bz2|exe|bin|deb|rpm|whl|png|jpe?g|pdf|mp4|wav|out|tmp|dat)\Z"
)
# Each of these patterns starts with a literal, which makes it quick to search for.
_ADDRESSES = [
    re.compile(pattern)
    for pattern in (
        rf"@(?<=[\w}}>]@){_HOST}:(?=[\w/~.$])",  # The form of scp and git: me@example.org:path
        r"@(?<=\bgit@)(?P<host>[\w-]++):(?=[\w/~])",
        rf"/dev/(?:tcp|udp)/{_HOST}",
        rf"""//(?:(?<=[=(]//)|(?<=[=(]["']//)){_HOST}(?=[/:"')])""",  # src="//example.org/a.js"
        rf"""\\\\(?<![^\s"'`(=]\\\\)(?:\\\\)?(?=[\w-]{{2}}){_HOST}\\++\w""",  # A Windows share
        rf""":(?:(?<=http:)|(?<=https:))(?:/|\\++)?{_HOST}""",  # Browsers need no two slashes.
    )
]
_SETTINGS = [
    re.compile(pattern)
    for pattern in (
        rf"""host(?:name)?(?:["']?[ \t]*+[:=][ \t]*+["']?|(?<=--host) ){_HOST}(?![(\[])""",
        rf"""connect(?:ion)?\(\(?(?:\d++, ?)?["']{_HOST}""",
        rf"""image["']?[:=][ \t]*+["']?{_HOST}(?::\d++)?/""",
        rf"from (?<![^\n]from )(?:--\S++ )?{_HOST}(?::\d++)?/",
    )
]

_COMMAND_KEYWORDS = (
    *("curl", "wget", "iwr ", "irm ", "invoke-", "ssh ", "scp ", "sftp ", "ftp ", "rsync "),
    *("nc ", "ncat ", "netcat ", "socat ", "telnet ", "ping ", "dig ", "nslookup "),
    *("git ", "docker ", "podman ", "go "),
)
_COMMAND = re.compile(
    r"(?<![\w.-])(?:(?P<copy>scp|rsync|git (?:clone|fetch|pull|push|remote))"
    r"|(?P<path>(?:docker|podman) (?:pull|push|run)|go (?:get|install|run))"
    r"|(?:curl|wget)(?:\.exe)?|iwr|irm|invoke-(?:webrequest|restmethod)|ssh|s?ftp|nc|ncat|netcat"
    r"|socat|telnet|ping|dig|nslookup|(?:docker|podman) login)"
    r"(?=[ \t])"
)
_ARGUMENT = re.compile(r"""[ \t]++((?:"[^"\n]{0,2000}+"|'[^'\n]{0,2000}+'|[^\s"'`|;&)])++)""")
_OPERAND = re.compile(
    rf"(?:(?:tcp|udp|openssl)[46]?:|(?P<user>[^\s/@=]*+@))?{_HOST}\.?(?P<after>[:/?]|\Z)"
)
_OPTIONS_WITH_DATA = frozenset(
    ["--output", "-outfile", "--data", "-d", "-f", "--header", "-e", "-v", "--name"]
)


def find_hosts(lowered: str) -> Iterator[tuple[int, str]]:
    """Yield the offset of each host's first mention, and the host. The text is in lower case."""
    mentions = [*_in_urls(lowered), *_in_commands(lowered)]
    for pattern in (*_ADDRESSES, *_SETTINGS):
        mentions += (
            (match.start("host"), match["host"])
            for match in pattern.finditer(lowered)
            if pattern in _ADDRESSES or _LIKELY_HOST.search(match["host"])
        )
    first_offsets: dict[str, int] = {}
    for offset, written in sorted(mentions):
        first_offsets.setdefault(written, offset)
    seen = set()
    for written, offset in first_offsets.items():
        if (host := _normal_form(written)) and host not in seen:
            seen.add(host)
            yield offset, host


def _in_urls(text: str) -> Iterator[tuple[int, str]]:
    for colon in offsets_of(("://",), text):
        before = text[max(0, colon - 40) : colon].replace("\\n", " ")
        scheme = _SCHEME.search(before[-24:])
        schemes = scheme[0].split("+") if scheme else []
        if not _LOCAL_SCHEMES.isdisjoint(schemes) or _XML_NAMESPACE.search(before):
            continue
        is_network = any(map(_NETWORK_SCHEME.fullmatch, schemes))
        start = colon + 3
        while is_network and text[start : start + 1] in ("/", '"', "'"):
            if text[start] != "/" and not text[start + 1 : start + 2].isalnum():
                break  # The quote ends a string, and doesn't start the host.
            start += 1
        if user := _USER.match(text, start):
            # Programs disagree on where `a.example\@b.example` leads, so both hosts are listed.
            if not _PLAIN_USER.fullmatch(user[0]):
                yield from _url_host(text, start, needs_dot=True)
            start = user.end()
        yield from _url_host(text, start, needs_dot=not is_network)


def _url_host(text: str, start: int, *, needs_dot: bool) -> Iterator[tuple[int, str]]:
    if not (match := _URL_HOST.match(text, start)):
        return
    if match["name"] is None:
        yield start, match[0]
        return
    name = match["name"].strip("._")
    has_dot = "." in name
    if match["variable"]:
        if has_dot:
            yield start, f"*.{name}"
        elif re.match(_DOTTED, match["variable"]):  # A variable path follows a whole name.
            yield start, re.split(r"[^\w.-]", match["variable"])[0]
    elif (
        name == "localhost"
        or (has_dot and not match["name"].endswith("-"))
        or (not needs_dot and not text.startswith(("$", "{", "<", "["), match.end()))
    ):
        yield start, name


def _in_commands(text: str) -> Iterator[tuple[int, str]]:
    """Yield the hosts that commands such as `ssh` and `curl` are given without a scheme."""
    end = 0
    for offset in offsets_of(_COMMAND_KEYWORDS, text):
        if offset < end or not (command := _COMMAND.match(text, offset)):
            continue
        previous, position = "", command.end()
        while argument := _ARGUMENT.match(text, position):
            word, position = argument[1].strip("\"'"), argument.end()
            operand = _OPERAND.match(word)
            if operand and _is_host_operand(command, operand, previous):
                yield argument.start(1), operand["host"]
            elif word.isalpha() and not (previous.startswith("-") or command["copy"]):
                break  # What follows is prose, or another command.
            previous, end = word, position


def _is_host_operand(command: re.Match[str], operand: re.Match[str], previous: str) -> bool:
    host, after = operand["host"], operand["after"]
    if command["copy"]:
        return after == ":"
    if command["path"]:
        return bool(after and "/" in operand.string and _LIKELY_HOST.search(host))
    if operand["user"] or _LIKELY_HOST.search(host):
        return previous not in ("-u", "--user", "--output", "-outfile", "--data")
    return previous not in _OPTIONS_WITH_DATA and bool(after or not _FILE_NAME.search(host))


def _normal_form(written: str) -> str | None:
    """Return the host as a resolver would be asked for it, or None if it can't be one."""
    if written.startswith("["):
        with suppress(ValueError):
            return f"[{IPv6Address(written[1:-1].partition('%')[0])}]"
        return None
    if "%" in written:
        escaped = re.sub(rb"%(\w\w)", lambda pair: bytes([int(pair[1], 16)]), written.encode())
        written = re.split(r"[\s/:?#]", escaped.decode(errors="replace"))[0].lower()
    if not written.isascii():
        written = unicodedata.normalize("NFKC", re.sub(f"[{_IGNORED_IN_NAMES}]", "", written))
        # Chinese, Japanese and Korean prose puts no space after a name.
        written = re.sub(r"(?<=[a-z])[\u3040-\ud7ff][^.。]{0,200}\Z", "", written.lower())
    labels = written.replace("。", ".").strip(".").split(".")
    if not labels[0] or len(labels) > 127:
        return None
    return _ipv4_address(labels) or ".".join(map(_ascii_label, labels))


def _ascii_label(label: str) -> str:
    """Return the label in Punycode if it isn't ASCII. No label can be over 63 characters."""
    return label if label.isascii() else "xn--" + label[:63].encode("punycode").decode()


def _ipv4_address(labels: list[str]) -> str | None:
    """Return the address that the labels spell in any base, as `0x7f.1` does, if they spell one."""
    if len(labels) > 4 or not all(re.fullmatch(r"0x[0-9a-f]++|[0-9]++", part) for part in labels):
        return None
    with suppress(ValueError, OverflowError):
        *leading, last = (
            int(part, 16 if part.startswith("0x") else 8 if part.startswith("0") else 10)
            for part in labels
        )
        return str(IPv4Address(bytes(leading) + last.to_bytes(4 - len(leading))))
    return None
