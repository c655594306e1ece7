"""`capsule import` with a program that is not the `acs` it expects."""

import json
import subprocess
import sys

import pytest

from cartex.agent.acs import Acs
from cartex.agent.capsule_import import import_bundle
from cartex.core.artifacts.capsule.bundling import bundle_content
from cartex.core.artifacts.reading import read_document
from cartex.core.base.findings import Refused, Unreachable
from cartex.core.oacs.records import find_records
from support import made


@pytest.mark.parametrize("printed", [None, 1, "id", {}, [], [None], [{"id": 1}], [{"id": "a"}] * 2])
def test_a_reply_of_another_shape_is_refused(printed, monkeypatch):
    memory = made.memory("m1", "Ship on Monday.")
    content, _ = bundle_content(list(find_records([made.capsule(memory), memory])), made.WHEN)
    done = subprocess.CompletedProcess([], 0, json.dumps(printed).encode())
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: done)
    with pytest.raises(Refused, match="`acs memory import` failed: it printed"):
        import_bundle(read_document(made.card("notes") | content), Acs(sys.executable), made.WHEN)


def test_a_batch_file_is_given_no_senders_text(tmp_path):
    (tmp_path / "acs.CMD").touch(0o755)
    with pytest.raises(Unreachable, match="batch file"):
        Acs.find(str(tmp_path / "acs.CMD"), None, None)
