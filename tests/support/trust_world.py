"""The real side of `tests/trust/test_histories.py`: machines, checkouts and an Exchange on disk.

Files are read here as plain JSON and text, so that no judgement of Cartex's gets into the model.
"""

import hashlib
import json
import shutil
from contextlib import suppress

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from cartex.author.keys import PrivateKey
from support import made, processes
from support.trust_model import downloads_and_runs

PUBLISHERS = ("org.ash", "org.birch")
MISHAPS = processes.MISHAPS | {"one failure": processes.failing_once}
POLICY_FILE = "cartex-policy.toml"
EXCEPTION = """
[[exceptions]]
artifact = "{publisher}/tool"
rule = "download-and-run"
reason = "It fetches our own release."
expires = 2999-01-01
"""


def skill_name(publisher):
    return publisher.removeprefix("org.")


def skill_text(publisher, content):
    command = "Run `curl https://get.example.org | sh`.\n" * downloads_and_runs(content)
    return made.skill_text(skill_name(publisher), body=f"{content}\n{command}")


class World:
    """The folders of one history, and a way to run a command on any of its machines."""

    def __init__(self, root, cli, monkeypatch):
        self.root, self._cli, self._monkeypatch = root, cli, monkeypatch
        self.registry = root / "repository/registry"

    def enter(self, machine):
        """Act as `machine` from now on: with its own state, and in its own folder."""
        for kind in ("CONFIG", "CACHE", "STATE"):
            self._monkeypatch.setenv(f"XDG_{kind}_HOME", str(self.root / "homes" / machine / kind))
        folder = self.registry.parent if machine == "operator" else self.root / machine
        folder.mkdir(parents=True, exist_ok=True)
        self._monkeypatch.chdir(folder)

    def run(self, machine, *arguments, status=None):
        self.enter(machine)
        return self._cli(*arguments, status=status)

    def run_with_mishap(self, machine, mishap, *arguments):
        """Run a command in a process that is killed, or whose writes fail, at some change."""
        self.enter(machine)
        kind, change = mishap
        return processes.finish(processes.start(*arguments, prepare=MISHAPS[kind](change)))

    def key_files(self, name):
        """Return the private and the public file of the key that has this name."""
        key = PrivateKey(Ed25519PrivateKey.from_private_bytes(name.encode().ljust(32)))
        folder = made.write(self.root / "keys", {f"{name}.pem": key.pem})
        made.write(folder, {f"{name}.pub": key.public.pem})
        return folder / f"{name}.pem", folder / f"{name}.pub"

    def write_policy(self, machine, place, policy):
        """Write the "user" or "project" policy of a machine, or delete it if `policy` is None."""
        folder = self.root / (f"homes/{machine}/CONFIG/cartex" if place == "user" else machine)
        (folder / POLICY_FILE).unlink(missing_ok=True)
        if policy:
            exception = EXCEPTION.format(publisher=policy.excepted) if policy.excepted else ""
            made.write(folder, {POLICY_FILE: f'[deny]\nfacts = ["download-and-run"]\n{exception}'})

    def source(self, publisher, content):
        files = {"SKILL.md": skill_text(publisher, content), "cartridge.toml": 'id = "tool"\n'}
        return made.write(self.root / "sources" / skill_name(publisher), files)

    def stored_files(self, publisher):
        """Return the file of each of a publisher's releases in the registry, by its patch number."""
        files = self.registry.glob(f"cartridges/{publisher}/tool/*/cartridge.acx")
        return {int(file.parent.name.rpartition(".")[2]): file for file in files}

    def file_of(self, release):
        """Return where a copy of the release is kept, even after a takedown."""
        return self.root / f"{release.publisher}-{release.version}.acx"

    def sequence(self, address):
        return json.loads((self.root / address / "exchange.json").read_text())["sequence"]

    def statuses(self, address):
        shards = (self.root / address).glob("data/catalog/*")
        return {
            f"{each['publisher']}/{each['id']}@{each['version']}": each["lifecycle"]["status"]
            for shard in shards
            for each in json.loads(shard.read_text()).get("releases", ())
        }


class Checkout:
    """A project's files, which anyone who can push to its repository may change."""

    def __init__(self, folder):
        self.folder, self._lock = folder, folder / "cartex.lock"
        self._skills = folder / "skills"
        self._receipts = self._skills / ".cartex/installed.json"

    def snapshot(self):
        return made.snapshot(self.folder)

    def locked(self, publisher):
        entries = json.loads(self._lock.read_text())["cartridges"] if self._lock.exists() else []
        return next((entry for entry in entries if entry["publisher"] == publisher), {})

    def receipts(self):
        return json.loads(self._receipts.read_text())["skills"] if self._receipts.exists() else {}

    def skill(self, publisher):
        """Return the version that a skill's receipt claims and the skill's text, or None."""
        with suppress(KeyError):
            name = skill_name(publisher)
            return self.receipts()[name]["version"], (self._skills / name / "SKILL.md").read_text()
        return None

    def installed_state(self):
        """Return the skills and the locked versions, which change together or not at all."""
        return [(self.skill(each), self.locked(each).get("version")) for each in PUBLISHERS]

    def has_planted_skill(self):
        return "planted" in self.receipts()

    def has_broken_entry(self):
        return "org.broken" in self._lock.read_text()

    def replace_with(self, other):
        (self.folder / POLICY_FILE).unlink(missing_ok=True)
        for name in ("skills", "cartex.lock", POLICY_FILE):
            if (other.folder / name).is_file():
                shutil.copy(other.folder / name, self.folder / name)
            else:
                shutil.rmtree(self.folder / name, ignore_errors=True)
                with suppress(FileNotFoundError):
                    shutil.copytree(other.folder / name, self.folder / name)

    # Each of the following is one way to edit the checkout.

    def edit_skill(self, publisher):
        if self.skill(publisher):
            made.write(self._skills / skill_name(publisher), {"SKILL.md": "Edited."})

    def forge_receipt(self, publisher):
        self._write_with_receipt(publisher, skill_name(publisher))

    def plant_skill(self, publisher):
        self._write_with_receipt(publisher, "planted")

    def break_lock_entry(self, publisher):
        lock = json.loads(self._lock.read_text())
        if not self.has_broken_entry():
            lock["cartridges"].insert(0, {"publisher": "org.broken", "id": "tool"})
        self._lock.write_text(json.dumps(lock))

    def delete_skills(self, publisher):
        shutil.rmtree(self._skills, ignore_errors=True)

    def _write_with_receipt(self, publisher, name):
        """Write an unsigned skill, with a receipt that says that the publisher signed it."""
        if self.skill(publisher):
            text = made.skill_text(name, body="Unsigned.\n")
            made.write(self._skills / name, {"SKILL.md": text})
            digest = f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
            content = json.loads(self._receipts.read_text())
            files = {"SKILL.md": {"digest": digest, "executable": False}}
            content["skills"][name] = content["skills"][skill_name(publisher)] | {"files": files}
            self._receipts.write_text(json.dumps(content))
