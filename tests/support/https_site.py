"""Run a command while a folder is served to it as https://exchange.test/skills/.

    python https_site.py FOLDER COMMAND...

`Peer` runs this inside its network namespace. The server is on loopback, and the command is told to
use it as its HTTPS proxy and to trust its certificate. It refuses every other host name.
"""

import os
import ssl
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

HOST = "exchange.test"
URL = f"https://{HOST}/skills/"


def write_certificate(folder):
    key, now, pem = (
        ec.generate_private_key(ec.SECP256R1()),
        datetime.now(UTC),
        serialization.Encoding.PEM,
    )
    name, day = x509.Name.from_rfc4514_string(f"CN={HOST}"), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(HOST)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (folder / "certificate.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(key.private_bytes(pem, *plain))
    return folder / "certificate.pem", folder / "key.pem"


class Files(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path(path.removeprefix("/skills"))

    def log_message(self, *_):
        pass


class Proxy(Files):
    def do_CONNECT(self):
        if self.path != f"{HOST}:443":
            self.send_error(403)
            return
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as connection:
            Files(connection, self.client_address, self.server, directory=self.server.folder)


def main(folder, *command):
    with tempfile.TemporaryDirectory() as scratch:
        certificate, key = write_certificate(Path(scratch))
        server = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
        server.folder, server.tls = folder, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(certificate, key)
        Thread(target=server.serve_forever, daemon=True).start()
        settings = {
            "HTTPS_PROXY": f"http://127.0.0.1:{server.server_port}",
            "GIT_SSL_CAINFO": str(certificate),
            "NODE_EXTRA_CA_CERTS": str(certificate),
        }
        return subprocess.run(command, env=os.environ | settings).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
