"""Compare `cartex verify --certificate` with the OpenSSF's own `model-signing` package."""

import os
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization

from support import made
from support.model_signing import Holder
from support.outside import run
from support.peers import python_peer

pytestmark = pytest.mark.peers

VERIFY = """
import sys
from pathlib import Path
from model_signing import hashing, verifying

for folder in map(Path, sys.argv[2:]):
    signature = folder / "skill.oms.sig"
    config = verifying.Config().use_certificate_verifier(certificate_chain=[sys.argv[1]])
    config.set_hashing_config(hashing.Config().set_ignored_paths(paths=[signature]))
    try:
        config.verify(folder, signature)
        print(True)
    except Exception:
        print(False)
"""


def verdicts(cli, root, folders):
    """Return which folders Cartex accepts, after checking that the package accepts the same."""
    theirs = run(python_peer("model-signing"), "-c", VERIFY, root, *folders).stdout.split()
    ours = cli("verify", *folders, "--certificate", root, "--json", status=None).lines
    assert {line["path"]: str(line["ok"]) for line in ours} == dict(
        zip(map(str, folders), theirs, strict=True)
    )
    return [line["ok"] for line in ours]


def test_both_accept_what_the_package_signs_and_refuse_a_change(cli, tmp_path):
    root = Holder("Root", ca=True)
    signer = Holder("Signer", root)
    key = signer.key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    made.write(tmp_path, {"root.pem": root.pem, "signer.pem": signer.pem, "key.pem": key})
    theirs = made.skill(tmp_path, "theirs", files={"a/b.md": "B", "a.md": "A", ".gitignore": ""})
    run(
        *(python_peer("model-signing"), "-m", "model_signing", "sign", "certificate", theirs),
        *("--signature", theirs / "skill.oms.sig", "--private_key", "key.pem"),
        *("--signing_certificate", "signer.pem", "--certificate_chain", "root.pem"),
    )
    ours, added = (signer.sign(made.skill(tmp_path, name)) for name in ("ours", "added"))
    made.write(added, {"more.md": "More."})
    assert verdicts(cli, tmp_path / "root.pem", [theirs, ours, added]) == [True, True, False]


def test_both_agree_on_each_of_nvidias_skills(cli):
    if not os.environ.get("NVIDIA_SKILLS"):
        pytest.skip("needs NVIDIA_SKILLS, a checkout of NVIDIA/skills")
    checkout = Path(os.environ["NVIDIA_SKILLS"])
    folders = sorted(path.parent for path in checkout.glob("skills/*/skill.oms.sig"))
    assert any(verdicts(cli, checkout / "nv-agent-root-cert.pem", folders))
