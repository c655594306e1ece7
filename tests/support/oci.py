"""A real OCI registry on loopback."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

from support.outside import program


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
