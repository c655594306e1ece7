import shutil

from support import made
from support.oci import free_port
from support.outside import run

CARTRIDGE = "cartridges/org.example.starter/code-review"


def test_stock_oras_pulls_a_cartridge_and_the_exchange(cli, starter, oci_host, tmp_path):
    first = cli("push", starter, f"oci://{oci_host}/team/stock", "--plain-http", "--json").lines
    run("oras", "pull", "--plain-http", f"{oci_host}/team/stock/{CARTRIDGE}:1.0.0", "-o", "one")
    published = starter / "data/artifacts" / CARTRIDGE / "1.0.0/cartridge.acx"
    assert (tmp_path / "one/code-review-1.0.0.acx").read_bytes() == published.read_bytes()
    run("oras", "pull", "--plain-http", f"{oci_host}/team/stock:latest", "-o", "all")
    cli("verify", "all")
    assert made.snapshot(tmp_path / "all") == made.snapshot(starter)

    again = cli("push", "all", f"oci://{oci_host}/team/stock", "--plain-http", "--json").lines
    assert [(line["digest"], line["action"]) for line in again] == [
        (line["digest"], "unchanged") for line in first
    ]


def test_a_damaged_exchange_is_not_pushed(cli, starter, tmp_path):
    (shutil.copytree(starter, tmp_path / "copy") / "index.html").write_text("x")
    assert (
        "file-changed"
        in cli("push", "copy", f"oci://127.0.0.1:{free_port()}/x", "--plain-http", status=1).err
    )


def test_a_dead_port_is_unreachable(cli, starter):
    assert (
        "Can't reach"
        in cli("push", starter, f"oci://127.0.0.1:{free_port()}/x", "--plain-http", status=2).err
    )
