"""Test how the core prepares a file for a person to read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartex.core.artifacts.reading import read_artifact
from cartex.core.base.findings import UsageError
from cartex.core.review import file_view
from cartex.core.review.facts.hidden import find_hidden_text, split_at_hidden
from cartex.core.review.file_view import fact_places, view_file
from support import made

TEXT = "one\n\nsee https://a.example.net\nhid\u200bden\n"


def packed(folder, content):
    return read_artifact(made.packed(made.skill(folder, files={"a.txt": content})))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_fact_is_on_its_line_however_the_file_was_saved(tmp_path, encoding, line_end):
    artifact = packed(tmp_path, TEXT.replace("\n", line_end).encode(encoding))
    places = fact_places(artifact, artifact.facts())
    lines = view_file(artifact, "review/a.txt").lines
    assert {fact.kind: lines[line - 1] for fact, (_, line) in places.items()} == {
        "host": ["see https://a.example.net"],
        "hidden-text": ["hid", "U+200B ZERO WIDTH SPACE", "den"],
    }


def test_a_fact_in_json_is_on_its_line():
    workflow = made.workflow() | {
        "extensions": {"org.example": {"a": [{}, [], "]", {"b": "https://a.example.net"}]}}
    }
    artifact = read_artifact(made.signed(workflow))
    ((path, line),) = fact_places(artifact, artifact.facts()).values()
    assert view_file(artifact, path).lines[line - 1][0].strip() == '"b": "https://a.example.net"'


def test_a_nul_does_not_hide_a_script(tmp_path):
    view = view_file(packed(tmp_path, "#!/bin/sh\n#\0\nrm a\n"), "review/a.txt")
    assert view.lines[1:] == [["#", "U+0000 control character", ""], ["rm a"]]


def test_every_line_of_a_large_file_is_in_one_view(tmp_path, monkeypatch):
    monkeypatch.setattr(file_view, "MAX_LINES", 3)
    monkeypatch.setattr(file_view, "MAX_CHARACTERS", 10)
    artifact = packed(tmp_path, "a\nb\nc\nd\n" + "e" * 11 + "\nf")
    views = [view_file(artifact, "review/a.txt", line) for line in (0, 3, 4, 5, 6, 99)]
    assert [(view.first_line, len(view.lines), view.cut_lines) for view in views] == [
        *[(1, 3, [])] * 2,
        *((4, 1, []), (5, 1, [5])),
        *[(6, 1, [])] * 2,
    ]
    with pytest.raises(UsageError, match="no file"):
        view_file(artifact, "review/b.txt")


@given(st.text("a é\t\r\x1b\u200b\u200d\u202e\ufe0f\ufeff\U000e0041👩"))
def test_no_hidden_character_is_left_in_a_line(line):
    pieces = split_at_hidden(line)
    assert not set("\r\x1b\u200b\u202e\ufeff\U000e0041") & set("".join(pieces))
    assert len(pieces) > 1 or (pieces == [line] and not list(find_hidden_text(line)))


def test_a_long_hidden_message_is_spelled_in_full():
    message = "".join(chr(0xE0000 + ord(char)) for char in "x" * 300 + "the end")
    assert "the end" in split_at_hidden(message)[-2]
