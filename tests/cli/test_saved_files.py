"""Every reader of users' files, against the ways in which people save them or fail to."""

import base64
import json
from pathlib import Path

import pytest

from cartex import CartexError
from cartex.oci.credentials import stored_credentials
from cartex.registry.layout import Registry
from support import made

PLAN = "plan: café\nnodes:\n  - id: é\n    action: run\n"
EVENTS = '{"step": "é", "event": "begin"}\n{"step": "é", "event": "complete"}\n'
MODEL = {"toolUse": True, "contextWindowTokens": 1000}
HOST = {"protocolRevision": "2025-11-25", "model": MODEL, "tools": [], "scopes": []}
LOGIN = {"auths": {"example.org": {"auth": base64.b64encode(b"me:word").decode()}}}
PACK = f"pack review -o out.acx --publisher {made.PUBLISHER} --json"


def indented(value):
    value = json.loads(value) if isinstance(value, bytes) else value
    return json.dumps(value, indent=2, ensure_ascii=False)


# (where the file lies, its text, the command that reads it). A file called FILE may have any name.
READERS = {
    "artifact": ("FILE", lambda: indented(made.signed(made.workflow())), "verify FILE"),
    "plan": ("FILE", lambda: PLAN, "plan check FILE"),
    "events": ("FILE", lambda: EVENTS, "plan monitor plan.yaml FILE"),
    "trust file": ("FILE", lambda: indented(made.trust_registry()), "verify c.acx --trust FILE"),
    "public key": ("FILE", lambda: made.KEY.public.pem, "verify c.acx --signer FILE"),
    "private key": ("FILE", lambda: made.OTHER_KEY.pem.decode(), f"{PACK} --key FILE"),
    "record": ("FILE", lambda: indented(made.memory("m", "Café.")), "capsule inspect FILE"),
    "store key": ("FILE", lambda: "ab" * 32 + "\n", "capsule inspect m.json --hmac-key FILE"),
    "host": ("FILE", lambda: indented(HOST), "harness check c.acx --host FILE"),
    "settings": ("review/cartridge.toml", lambda: 'name = """Café\nnoir"""\n', PACK),
    "skill": (
        "review/SKILL.md",
        lambda: made.skill_text("review", "Café."),
        lambda cli: cli(*PACK.split()) and cli("inspect", "out.acx", "--json").json["card"],
    ),
    "registry": (
        "registry/cartex.toml",
        lambda: 'id = "é"\nsite = false\n',
        lambda cli: Registry(Path("registry")).config,
    ),
    "lock": ("cartex.lock", lambda: indented({"cartridges": []}), "list"),
    "credentials": (
        "docker/config.json",
        lambda: indented(LOGIN),
        lambda cli: stored_credentials("example.org").basic,
    ),
}
SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "PowerShell": lambda text: (text + "\n").replace("\n", "\r\n").encode("utf-16"),
}
STAND_INS = {
    "HTML page": "<!-- proxy -->\n<!DOCTYPE html>\n<title>Sign in</title>\n",
    "Git LFS pointer": "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
    "XML": '<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>',
    "(404)": "404: Not Found",
}


@pytest.mark.parametrize("reader", READERS)
def test_a_file_is_read_however_saved_and_a_stand_in_is_named(
    reader, cli, tmp_path, cartridge, monkeypatch
):
    place, text, command = READERS[reader]
    monkeypatch.setenv("DOCKER_CONFIG", "docker")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1780000000")
    made.write(tmp_path, {"c.acx": cartridge, "plan.yaml": PLAN, "m.json": made.memory("m", "A.")})
    made.skill(tmp_path)

    def result(content, name="file"):
        made.write(tmp_path, {place.replace("FILE", name): content})
        Path("out.acx").unlink(missing_ok=True)
        try:
            if callable(command):
                return str(command(cli))
            ran = cli(*command.replace("FILE", name).split(), status=None)
            return f"{ran.status} {ran.out} {ran.err}".replace(name, "file")
        except (CartexError, AssertionError) as problem:
            return f"error: {problem}"

    expected = result(text())
    assert "error:" not in expected
    for way, save in SAVED.items():
        assert result(save(text()), "Копия(1).TXT") == expected, way
    for what, stand_in in STAND_INS.items():
        said = result(stand_in)
        assert what in said
        assert not said.startswith("0")


@pytest.mark.parametrize(
    ("files", "due"),
    [
        ({"SKILL.md": "Hi.", "Cartridge.toml": ""}, "cartridge.toml"),
        ({"SKILL.md": "Hi.", "cartridge.toml.txt": ""}, "cartridge.toml"),
        ({"SKILL.md.txt": "Hi."}, "SKILL.md"),
        ({"manifest.json": {"agentId": "a"}, "Memory-Records.json": []}, "memory-records.json"),
        ({"MANIFEST.JSON": {"agentId": "a"}, "memory-records.json": []}, "manifest.json"),
    ],
)
def test_a_file_under_nearly_its_name_is_not_passed_over(cli, tmp_path, files, due):
    made.write(tmp_path / "review", files)
    (finding,) = cli(*PACK.split(), status=1).json["findings"]
    assert finding["code"] == "file-misnamed"
    assert due in finding["message"]


def test_pack_warns_of_pointers_and_takes_markup_in_a_skill(cli, tmp_path):
    pointer = STAND_INS["Git LFS pointer"]
    files = {"SKILL.md": "<h1>Review</h1>", "form.pdf": pointer, "page.html": "<!doctype html>"}
    made.write(tmp_path / "review", files)
    findings = cli(*PACK.split()).json["findings"]
    assert [f["where"] for f in findings if f["code"] == "stand-in-file"] == ["form.pdf"]


@pytest.mark.parametrize(
    ("written", "advice"),
    [
        ("2026-01-02 03:04:05Z", "Write it as 2026-01-02T03:04:05Z."),
        ("2026-01-02T03:04:05+0000", "Write it as 2026-01-02T03:04:05Z."),
        ("2026-01-02 03:04:05 +0200", "Write it as 2026-01-02T03:04:05+02:00."),
        ("2026-01-02", "Add its time zone: in UTC, it is 2026-01-02T00:00:00Z."),
        ("01/02/2026", "Write it like 2026-01-31T12:00:00Z."),
    ],
)
def test_a_time_in_another_form_is_refused_with_its_mend(cli, tmp_path, written, advice):
    made.write(tmp_path, {"trust": made.trust_registry(notBefore=written)})
    said = cli("verify", "any", "--trust", "trust", status=2).err
    assert "keys[0].notBefore" in said
    assert advice in said


@pytest.mark.parametrize(
    ("reader", "text", "mend"),
    [
        ("settings", '```toml\nname = "a"\n```', "Markdown fence"),
        ("settings", 'id = "a"\r\nname =\xa0"a"', "no-break space"),
        ("settings", 'id = "a"\rname = "a"', "line ends"),
        ("settings", "name = “a”", "curly"),
        ("plan", '// Mine\n{"plan": "p",\n"nodes": []}', "Remove the comment"),
    ],
)
def test_a_slip_in_typing_is_named(cli, tmp_path, reader, text, mend):
    place, _, command = READERS[reader]
    made.skill(tmp_path)
    made.write(tmp_path, {place: text})
    assert mend in cli(*command.split(), status=1).out
