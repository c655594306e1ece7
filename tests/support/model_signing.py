"""Make certificates, and sign folders in the OpenSSF model-signing format."""

import base64
import hashlib
import json
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support import made

IN_TOTO = "application/vnd.in-toto+json"


class Holder:
    """A new key and its certificate, which is self-signed if there is no issuer."""

    def __init__(self, name, issuer=None, *, ca=False, years=(2020, 2999), usable=True, bits=384):
        self.key = ec.generate_private_key(getattr(ec, f"SECP{bits}R1")())
        self.hash = getattr(hashes, f"SHA{min(bits, 512)}")()
        self.name = x509.Name.from_rfc4514_string(f"CN={name},O=Example")
        signs, certifies = usable and not ca, usable and ca
        usage = x509.KeyUsage(signs, True, False, False, False, certifies, False, False, False)
        start, end = (datetime(year, 1, 1, tzinfo=UTC) for year in years)
        parent = issuer or self
        self.certificate = (
            x509.CertificateBuilder(parent.name, self.name, self.key.public_key(), 1, start, end)
            .add_extension(x509.BasicConstraints(ca, None), critical=True)
            .add_extension(usage, critical=True)
            .sign(parent.key, hashes.SHA384())
        )
        self.chain = [self.certificate, *(issuer.chain if issuer else ())]
        self.pem = self.certificate.public_bytes(serialization.Encoding.PEM)

    def sign(self, folder, ignored=(), edit=lambda statement: None):
        files = [
            {"name": name, "algorithm": "sha256", "digest": hashlib.sha256(data).hexdigest()}
            for name, (data, _) in made.snapshot(folder).items()
            if name not in ("skill.oms.sig", *ignored)
        ]
        digest = hashlib.sha256(b"".join(bytes.fromhex(file["digest"]) for file in files))
        method = {"method": "files", "hash_type": "sha256", "allow_symlinks": False}
        statement = {
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{"name": folder.name, "digest": {"sha256": digest.hexdigest()}}],
            "predicateType": "https://model_signing/signature/v1.0",
            "predicate": {"resources": files, "serialization": method | {"ignore_paths": ignored}},
        }
        edit(statement)
        payload = json.dumps(statement).encode()
        message = f"DSSEv1 {len(IN_TOTO)} {IN_TOTO} {len(payload)} ".encode() + payload
        chain = [each.public_bytes(serialization.Encoding.DER) for each in self.chain]
        bundle = {
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": {
                "x509CertificateChain": {"certificates": [{"rawBytes": text(c)} for c in chain]},
                "tlogEntries": [],
            },
            "dsseEnvelope": {
                "payload": text(payload),
                "payloadType": IN_TOTO,
                "signatures": [{"sig": text(self.key.sign(message, ec.ECDSA(self.hash)))}],
            },
        }
        return made.write(folder, {"skill.oms.sig": bundle})


def text(data):
    return base64.b64encode(data).decode()
