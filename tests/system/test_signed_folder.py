"""Test `cartex verify --certificate`, with certificates that the tests make."""

import base64
import json
import os
import random
from pathlib import Path

import pytest

from cartex import Limits, Refused
from cartex.system.signed_folder import require_signed_folder
from support import made
from support.model_signing import Holder, text

ROOT = Holder("Root", ca=True)
ISSUER = Holder("Issuer", ROOT, ca=True)
SIGNER = Holder("Signer", ISSUER)


@pytest.fixture
def folder(tmp_path):
    made.write(tmp_path, {"root.pem": ROOT.pem})
    return SIGNER.sign(made.skill(tmp_path, files={"scripts/é.sh": "echo", "notes.md": "Notes."}))


@pytest.fixture
def verify(cli, folder):
    def run(status):
        report = cli("verify", folder, "--certificate", "root.pem", "--json", status=status).json
        return report["integrity"], [finding["code"] for finding in report["findings"]]

    return run


@pytest.mark.parametrize("bits", [256, 384, 521])
def test_a_signed_folder_names_its_signer(cli, folder, bits):
    Holder("Signer", ISSUER, bits=bits).sign(folder)
    assert "CN=Signer,O=Example" in cli("verify", folder, "--certificate", "root.pem").out
    signature = require_signed_folder(folder, [ROOT.certificate])
    assert (signature.signer, signature.root, signature.findings) == ("Signer", "Root", ())


def test_every_changed_missing_and_added_file_is_named(folder):
    made.write(folder, {"SKILL.md": "Other.", "scripts/.gitignore": "", ".github2/a": ""})
    (folder / "notes.md").unlink()
    (folder / "model.sig").write_text("")
    with pytest.raises(Refused) as caught:
        require_signed_folder(folder, [ROOT.certificate])
    assert {finding.where: finding.code for finding in caught.value.findings} == {
        "SKILL.md": "file-changed",
        "notes.md": "file-missing",
        **dict.fromkeys(["scripts/.gitignore", ".github2/a", "model.sig"], "file-extra"),
    }


def test_links_are_not_followed_and_pipes_are_not_opened(folder, verify):
    (folder / "notes.md").symlink_to((folder / "notes.md").rename(folder.parent / "notes.md"))
    os.mkfifo(folder / "pipe")
    assert verify(1) == ("tampered", ["not-a-file", "file-extra"])


def test_files_that_the_signature_leaves_out_are_named(folder, verify):
    SIGNER.sign(folder, ignored=["notes.md"])
    made.write(folder, {".github/run.sh": "echo"})
    assert verify(0) == ("intact", ["file-unsigned"])
    signature = require_signed_folder(folder, [ROOT.certificate])
    assert signature.unsigned_paths == (".github/run.sh", "notes.md")


@pytest.mark.parametrize(
    "signer",
    [
        Holder("Signer", Holder("Root", ca=True)),
        Holder("Signer"),
        Holder("Signer", SIGNER),
        Holder("Signer", Holder("Issuer", ROOT, ca=True, usable=False)),
        Holder("Signer", ISSUER, usable=False),
        Holder("Signer", ISSUER, years=(2998, 2999)),
        Holder("Signer", Holder("Issuer", ROOT, ca=True, years=(2020, 2021)), years=(2022, 2999)),
    ],
    ids=["other root", "self-signed", "no CA", "issuer's usage", "usage", "future", "issued late"],
)
def test_a_certificate_without_a_valid_chain_is_refused(folder, verify, signer):
    signer.sign(folder)
    assert verify(1) == ("intact", ["certificate-untrusted"])
    made.write(folder, {"more.md": ""})
    assert verify(1) == ("tampered", ["file-extra", "certificate-untrusted"])


def test_an_expired_certificate_is_reported_wherever_it_is_in_the_chain(folder, verify):
    old_issuer = Holder("Issuer", ROOT, ca=True, years=(2020, 2021))
    for signer in (Holder("Signer", ISSUER, years=(2020, 2021)), Holder("Signer", old_issuer)):
        signer.sign(folder)
        assert verify(0) == ("intact", ["certificate-expired"])


def test_a_statement_must_be_signed_and_consistent(folder, verify):
    SIGNER.sign(folder, edit=lambda statement: statement["predicate"]["resources"].pop())
    assert verify(1) == ("tampered", ["statement-mismatch"])
    impostor = Holder("Signer", ISSUER)
    impostor.chain = SIGNER.chain
    impostor.sign(folder)
    assert verify(1) == ("tampered", ["signature-invalid"])
    (folder / "skill.oms.sig").unlink()
    assert verify(1) == ("unsigned", ["unsigned"])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_signature_is_always_refused(folder):
    original, rng = (folder / "skill.oms.sig").read_text(), random.Random(0)
    for _ in range(300):
        bundle = json.loads(original)
        envelope = bundle["dsseEnvelope"]
        chain = bundle["verificationMaterial"]["x509CertificateChain"]["certificates"]
        parts = [(envelope, "payload"), (envelope["signatures"][0], "sig")]
        holder, key = rng.choice(parts + [(each, "rawBytes") for each in chain[:2]])
        data = bytearray(base64.b64decode(holder[key]))
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        holder[key] = text(data) if rng.random() < 0.9 else rng.choice([None, 1, [], "é", ""])
        made.write(folder, {"skill.oms.sig": bundle})
        with pytest.raises(Refused):
            require_signed_folder(folder, [ROOT.certificate])


@pytest.mark.parametrize("name", ["cartridge_objects", "cartridge_bytes", "document_bytes"])
def test_a_folder_past_a_limit_is_refused(folder, name):
    with pytest.raises(Refused, match=name):
        require_signed_folder(folder, [ROOT.certificate], limits=Limits(**{name: 2}))


def test_roots_are_read_as_people_save_them(cli, folder, verify):
    both = (Holder("Other", ca=True).pem + ROOT.pem).decode().replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        Path("root.pem").write_bytes(both.encode(encoding))
        assert verify(0) == ("intact", [])
    assert (
        "not a certificate"
        in cli("verify", folder, "--certificate", folder / "notes.md", status=2).err
    )


def test_usage_mistakes_are_explained(cli, folder):
    assert "--certificate" in cli("verify", folder, status=2).err
    root = ("--certificate", "root.pem")
    assert "--signer" in cli("verify", folder, *root, "--require", "trusted", status=2).err
    ran = cli("verify", "absent", "root.pem", folder, *root, "--json", status=2)
    assert [line["ok"] for line in ran.lines] == [False, False, True]
