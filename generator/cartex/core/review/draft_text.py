"""Write an edited draft back into its text, so that YAML keeps its comments and its layout.

The old and new values are compared, and only the text of what differs is replaced. JSON is simply
written again. This module does no I/O.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

import yaml

from cartex.core.base.findings import Refused
from cartex.core.parsing import jsontext, yamltext

# Text that needs no quotes: it has no punctuation of YAML's, and isn't read as a flag or null.
_PLAIN_TEXT = re.compile(r"(?!(true|false|null|yes|no|on|off)$)[a-z]([\w .-]*[\w.])?", re.I | re.A)


class _Splice(NamedTuple):
    """A span of the old text, and what replaces it."""

    start: int
    end: int
    text: str


def rewrite(text: str, old: Any, new: Any) -> str:
    """Return `text`, whose value is `old`, changed so that its value is `new`.

    YAML that can't be changed in place, such as a value that an alias repeats, becomes JSON.
    """
    if not text.lstrip().startswith("{"):
        with suppress(Refused, yaml.YAMLError):
            edited = text = text.removesuffix("\n") + "\n"
            root = yaml.compose(text, yaml.BaseLoader)
            for start, end, insert in reversed(list(_splices(text, root, old, new))):
                edited = edited[:start] + insert + edited[end:]
            if jsontext.compact(yamltext.parse(edited).value) == jsontext.compact(new):
                return edited
    return jsontext.pretty(new).decode()


def _splices(text: str, node: Any, old: Any, new: Any, key: Any = None) -> Iterator[_Splice]:
    """Yield the changes to one YAML node in the order of the text. `key` is the node of its key."""
    if jsontext.compact(old) == jsontext.compact(new):
        return
    if _is_block(node) and new and type(old) is type(new):
        compare = _mapping_splices if isinstance(new, dict) else _list_splices
        yield from compare(text, node, old, new)
    elif key:
        yield _Splice(key.end_mark.index, _end(text, node), f": {_inline(new)}")
    else:
        yield _Splice(node.start_mark.index, _end(text, node), _inline(new))


def _mapping_splices(text: str, node: Any, old: Any, new: Any) -> Iterator[_Splice]:
    for (key, value), following in zip_longest(node.value, node.value[1:]):
        start, line_start = key.start_mark.index, _line_start(key)
        if key.value in new:
            yield from _splices(text, value, old[key.value], new[key.value], key)
        elif following and text[line_start:start].strip():  # The line also holds a list's dash.
            yield _Splice(start, following[0].start_mark.index, "")
        else:
            yield _Splice(line_start, _next_line(text, value), "")
    end, indent = _next_line(text, node), " " * node.value[0][0].start_mark.column
    added = (f"{indent}{_inline(name)}: {_inline(new[name])}\n" for name in new if name not in old)
    yield _Splice(end, end, "".join(added))


def _list_splices(text: str, node: Any, old: Any, new: Any) -> Iterator[_Splice]:
    first = node.value[0]
    indent = " " * max(0, text[_line_start(first) : first.start_mark.index].rfind("-"))
    matcher = SequenceMatcher(None, _identities(old), _identities(new), autojunk=False)
    position = _line_start(first)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for before, after in zip_longest(range(old_start, old_end), range(new_start, new_end)):
            if before is None:
                yield _Splice(position, position, _list_item(new[after], indent))
                continue
            item = node.value[before]
            position = _next_line(text, item)
            if after is None:
                yield _Splice(_line_start(item), position, "")
            else:
                yield from _splices(text, item, old[before], new[after])


def _identities(items: list[Any]) -> list[bytes]:
    """Return what tells each item of a list from the others: its id, or else its whole value."""
    return [
        jsontext.compact(item.get("id", item) if isinstance(item, dict) else item) for item in items
    ]


def _list_item(value: Any, indent: str) -> str:
    """Return the lines of a new item of a list. A mapping gets one line for each key."""
    lines = _entries(value) if value and isinstance(value, dict) else [_inline(value)]
    return f"{indent}- " + f"\n{indent}  ".join(lines) + "\n"


def _entries(mapping: dict[str, Any]) -> list[str]:
    return [f"{_inline(key)}: {_inline(value)}" for key, value in mapping.items()]


def _inline(value: Any) -> str:
    """Return a value as YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(_entries(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if isinstance(value, str) and _PLAIN_TEXT.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=False)


def _is_block(node: Any) -> bool:
    """Return whether a node is a list or a mapping that is written without brackets."""
    return isinstance(node, yaml.CollectionNode) and not node.flow_style and bool(node.value)


def _end(text: str, node: Any) -> int:
    """Return where a node's own text ends. PyYAML's mark would include the comments after it."""
    while _is_block(node):
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return len(text[: node.end_mark.index].rstrip())


def _line_start(node: Any) -> int:
    return int(node.start_mark.index - node.start_mark.column)


def _next_line(text: str, node: Any) -> int:
    return text.index("\n", _end(text, node)) + 1
