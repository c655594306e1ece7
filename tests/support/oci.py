"""A real OCI registry on loopback."""

import json
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import bcrypt
import httpx
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.outside import program
from support.web import Reply, scripted

USER, PASSWORD = "pusher", "correct horse"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def docker_registry(folder, **more):
    port = free_port()
    config = {
        "version": "0.1",
        "log": {"level": "error", "accesslog": {"disabled": True}},
        "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
        **more,
        "http": {"addr": f"127.0.0.1:{port}", **more.get("http", {})},
    }
    folder.mkdir(exist_ok=True)
    (folder / "config.yml").write_text(json.dumps(config))
    command = [program("docker-registry"), "serve", folder / "config.yml"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(400):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


def _certificate(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "loopback")])
    day, address = timedelta(days=1), x509.IPAddress(ip_address("127.0.0.1"))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (folder / "tls.key").write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()))
    (folder / "ca.crt").write_bytes(certificate.public_bytes(pem))
    return {"certificate": str(folder / "ca.crt"), "key": str(folder / "tls.key")}


@contextmanager
def secured_registry(folder):
    """With TLS under `folder/ca.crt`, and a password."""
    folder.mkdir(exist_ok=True)
    hashed = bcrypt.hashpw(PASSWORD.encode(), bcrypt.gensalt(4)).decode()
    (folder / "htpasswd").write_text(f"{USER}:{hashed}\n")
    auth = {"htpasswd": {"realm": "test", "path": str(folder / "htpasswd")}}
    with docker_registry(folder, auth=auth, http={"tls": _certificate(folder)}) as host:
        yield host


@contextmanager
def fronted(host, secured_in=None):
    """A proxy before a real registry. `server.meddle` gives it another registry's habits.

    For a `secured_registry`, pass its folder. The proxy then has the same certificate.
    """
    tls = secured_in and ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    if tls:
        tls.load_cert_chain(secured_in / "ca.crt", secured_in / "tls.key")
    with httpx.Client(base_url=f"{'https' if tls else 'http'}://{host}", verify=False) as client:

        def forward(request):
            got = client.request(
                request.method, request.target, headers=request.headers, content=request.body
            )
            got.headers.pop("transfer-encoding", None)  # The reply is passed on in one piece.
            return Reply(got.status_code, got.content, dict(got.headers))

        with scripted(lambda request: server.meddle(request, forward), tls) as server:
            server.meddle = lambda request, forward: forward(request)
            yield server


def tags_of(host, repositories):
    """Every tag, and the digest that it names."""
    accept = {
        "Accept": "application/vnd.oci.image.manifest.v1+json,application/vnd.oci.image.index.v1+json"
    }
    with httpx.Client(base_url=f"http://{host}/v2/", headers=accept, verify=False) as client:
        return {
            (number, tag): client.head(f"{name}/manifests/{tag}").headers["Docker-Content-Digest"]
            for number, name in enumerate(repositories)
            for tag in client.get(f"{name}/tags/list").json().get("tags") or ()
        }


def counting(front):
    """Return a list to which the proxy `front` adds the size of each reply's body."""
    sizes = []

    def meddle(request, forward):
        reply = forward(request)
        sizes.append(len(reply.body))
        return reply

    front.meddle = meddle
    return sizes
