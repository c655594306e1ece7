"""Use a release as a small team would, so that it writes one of each file that users keep."""

import json
import shutil

from released import inputs
from released.nameserver import serving_txt_record
from released.stored import OCI_REPOSITORY, insert_placeholders
from support import made
from support.web import Reply, scripted

KEYS = ("operator-1", "operator-2", "author", "tools-1", "tools-2", "stolen", "verifier")
REVIEW = "registry/cartridges/org.example/review/1.0.0/cartridge.acx"
CODEBASE = "git@example.org:team/shop.git"


def write_files(cartex, root):
    """Fill `root`. `cartex` runs one command line of the release there."""
    _start_registry(cartex, root)
    _publish_first_releases(cartex, root)
    _issue_level(cartex, root)
    cartex("build --out exchange --key keys/operator-1.pem --publisher-key keys/author.pem")
    _install(cartex, root)
    _learn_memories(cartex, root)
    _publish_changes(cartex, root)
    cartex("build --out exchange --key keys/operator-2.pem --publisher-key keys/author.pem")
    cartex("source add team exchange")  # The device sees the second build, and the locks do not.
    registry = _interrupt_push(cartex)

    # The private keys are thrown away, so the tests need a key of their own to build again.
    made.write(root, {"keys/tests.pub": made.KEY.public.pem})
    cartex("trust handover keys/tests.pub --key keys/operator-2.pem")

    for path in root.glob("keys/*.pem"):
        path.unlink()
    for folder in ("work", "device/cache/cartex/builds", "device/cache/cartex/sources"):
        shutil.rmtree(root / folder)
    insert_placeholders(root, registry)


def _start_registry(cartex, root):
    made.write(root / "inputs", inputs.COMMAND_INPUTS)
    for name in KEYS:
        cartex(f"keygen keys/{name}.pem")
    cartex("init registry --name Team --publisher org.example --url https://skills.example.org/")
    with (root / "registry/cartex.toml").open("a") as settings:
        settings.write('\nsite = false\nlevel_issuers = ["com.example.verifier"]\n')
    cartex("trust add keys/tools-1.pub --publisher org.example.tools")
    cartex("trust add keys/stolen.pub --publisher org.example.lost")
    cartex("trust add keys/verifier.pub --publisher com.example.verifier")
    record = cartex("trust record --publisher org.example --key keys/author.pem --json")
    made.write(root, {"inputs/txt-record.json": record})
    with serving_txt_record(json.loads(record)["value"]) as address:
        cartex(f"trust prove keys/author.pub --publisher org.example --nameserver {address}")


def _add_skill(cartex, root, publisher, name, version, key):
    body = f"This is version {version} of {name}.\n"
    made.skill(root / "work", name, description=f"The {name} example.", body=body)
    file = f"work/{name}-{version}.acx"
    options = f"--publisher {publisher} --version {version} --key keys/{key}.pem"
    cartex(f"pack work/{name} -o {file} {options}")
    cartex(f"add {file}")


def _publish_first_releases(cartex, root):
    sources = root / "registry/sources"
    made.write(sources / "review", inputs.REVIEW_SKILL)
    (sources / "review/scripts/check.sh").chmod(0o755)
    made.write(sources / "handover", inputs.CAPSULE_SOURCE)
    made.write(sources, {"billing.plan.yaml": inputs.PLAN, "loop.cal.json": made.workflow()})
    cartex("add --key keys/author.pem")
    workflow = json.loads(cartex("verify registry/cals/org.example/loop/1.0.0.cal.json --json"))
    made.write(sources, {"team.agent-graph.json": made.graph(workflow["digest"])})
    cartex("add --key keys/author.pem")
    for name in ("formatter", "outdated", "leaky"):
        _add_skill(cartex, root, "org.example.tools", name, "1.0.0", "tools-1")
    _add_skill(cartex, root, "org.example.lost", "greeter", "1.0.0", "stolen")

    (root / "artifacts").mkdir()
    shutil.copy(root / REVIEW, root / "artifacts/review.acx")
    for folder in ("cals", "graphs", "capsules", "plans"):
        (path,) = (root / "registry" / folder).rglob("*.json")
        shutil.copy(path, root / "artifacts" / path.name.replace("1.0.0", path.parent.name))


def _issue_level(cartex, root):
    digest = json.loads(cartex(f"verify {REVIEW} --json"))["digest"]
    made.write(root, {"inputs/outcomes.json": inputs.outcomes(digest)})
    cartex(
        f"level issue {REVIEW} --outcomes inputs/outcomes.json --key keys/verifier.pem "
        "--issuer did:web:verifier.example.com --status levels/status.json -o levels/level.json"
    )
    cartex("level attach levels/level.json levels/status.json")


def _install(cartex, root):
    (root / "project").mkdir()
    cartex("source add team exchange --signer keys/operator-1.pub")
    cartex("install org.example/review@^1.0 --host codex", cwd="project")
    cartex("install org.example.tools/formatter@^1.0 --dir ../outside-skills", cwd="project")
    cartex("install ../work/outdated-1.0.0.acx --host codex", cwd="project")
    cartex("install org.example.lost/greeter --host codex --global")


def _learn_memories(cartex, root):
    (root / "memory").mkdir()
    for copy in ("memory/review.acx", "work/laptop.acx"):
        shutil.copy(root / REVIEW, root / copy)
    cartex(f"memory add memory/review.acx 'Taxes are added last.' --tag tax --codebase {CODEBASE}")
    cartex(f"memory add work/laptop.acx 'Refunds need two approvals.' --codebase {CODEBASE}")
    cartex("memory merge memory/review.acx work/laptop.acx")


def _publish_changes(cartex, root):
    with (root / "registry/sources/review/SKILL.md").open("a") as skill:
        skill.write("\nCheck the currency of every amount.\n")
    cartex("add --bump-minor --key keys/author.pem")
    cartex("trust rotate keys/tools-2.pub --key keys/tools-1.pem")
    _add_skill(cartex, root, "org.example.tools", "formatter", "1.1.0", "tools-2")
    cartex("trust revoke keys/stolen.pub --reason key-compromise")
    cartex("status org.example.tools/formatter@1.0.0 --deprecate --reason 'Version 1.1 is faster.'")
    cartex("status org.example.tools/outdated@1.0.0 --withdraw --reason 'Its advice is wrong.'")
    cartex("status org.example.tools/leaky@1.0.0 --takedown --reason 'It held an address.'")
    cartex("trust handover keys/operator-2.pub --key keys/operator-1.pem")


def _interrupt_push(cartex):
    """Push to an empty registry that never answers a write, and return that registry's address."""

    def answer(request):
        return None if request.is_write else Reply(200 if request.path == "/v2/" else 404)

    with scripted(answer) as server:
        target = f"oci://{server.host}/{OCI_REPOSITORY}"
        cartex(f"push exchange {target} --plain-http --key keys/operator-2.pem", status=2)
        return server.host
