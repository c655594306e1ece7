"""Drive the commands through random histories, and compare each step with a model of the invariants.

Two publishers share an operator's registry. Two devices use its Exchange, directly and through a
mirror that lags, and each has a checkout of one project. The invariants are numbered as in the
manual's threat model. CARTEX_HISTORIES sets the number of histories, and CARTEX_SEED the seed.
"""

import copy
import os
import shutil

from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from support import made
from support.repository import commit, git
from support.trust_model import Catalog, Device, Key, Release
from support.trust_world import MISHAPS, PUBLISHERS, Checkout, World, skill_text

HISTORIES, STEPS = int(os.environ.get("CARTEX_HISTORIES", "7")), 40
SEED = int(os.environ.get("CARTEX_SEED", "1"))

EDITS = ("forge_receipt", "delete_skills", "plant_skill", "edit_skill", "break_lock_entry")
publishers = st.sampled_from(PUBLISHERS)
devices = st.sampled_from(("laptop", "server"))
addresses = st.sampled_from(("exchange", "mirror"))
ages = st.sampled_from(range(4))  # How far back from the newest release or key.
mishaps = st.sampled_from(
    [None] * 90 + [(kind, change) for kind in MISHAPS for change in (0, 1, 2, 3, 5, 8, 11, 15, 20)]
)


def pick(items, age):
    return items[-1 - age % len(items)]


def assert_agrees(expected, actual, ran):
    assert expected in (None, actual), f"The model expects {expected}.\n{ran.out}\n{ran.err}"


class History(RuleBasedStateMachine):
    """Each history starts with both publishers' first releases installed on both devices."""

    def __init__(self, world):
        super().__init__()
        self.world, self.registry, self.builds = world, Catalog(), {}
        self.devices = {name: Device(name) for name in ("laptop", "server")}
        self.keys = {publisher: [] for publisher in PUBLISHERS}
        self.to_audit = []
        shutil.rmtree(world.root, ignore_errors=True)
        config = 'id = "team"\npublisher = "org.example"\nsite = false\n'
        made.write(world.registry, {"cartex.toml": config})
        for publisher in PUBLISHERS:
            self.accept_new_key(publisher)
            self.publish(publisher, "A", resign=False, mishap=None)
        self.mirror(None)
        for device in self.devices:
            for publisher in PUBLISHERS:
                self.devices[device].keys.add(self.keys[publisher][0])
                self.install(device, "exchange", publisher, None, consent=False, mishap=None)
        git("init", "-q", "-b", "main", cwd=world.registry.parent)
        self.merge()

    # The publishers and the operator.

    def change_registry(self, mishap, *arguments):
        """Run a command on the registry. After a mishap, running it again must finish the job."""
        arguments = (*arguments, "--registry", self.world.registry)
        if mishap:
            self.world.run_with_mishap("operator", mishap, *arguments)
        return self.world.run("operator", *arguments)

    def new_key(self, publisher, rotated_from=None):
        key = Key(f"{publisher}-{len(self.keys[publisher])}", rotated_from)
        self.keys[publisher].append(key)
        self.registry.keys.append(key)
        return self.world.key_files(key.name)[1]

    def accept_new_key(self, publisher):
        command = ("trust", "add", self.new_key(publisher), "--publisher", publisher)
        assert self.change_registry(None, *command).status == 0

    def write_exchange(self, machine, address, build, mishap, *command):
        """Run `build` or `mirror`. A mishap leaves a whole build, unless a mirror is killed."""
        if mishap:
            self.world.run_with_mishap(machine, mishap, *command)
            if (address, mishap[0]) != ("mirror", "killed"):
                self.world.run(machine, "verify", self.world.root / address, status=0)
        self.world.run(machine, *command, status=0)
        self.builds[address] = copy.deepcopy(build)

    def build(self, mishap=None):
        self.registry.sequence += 1
        command = ("build", "--registry", self.world.registry, "--sequence", self.registry.sequence)
        out = ("--out", self.world.root / "exchange")
        self.write_exchange("operator", "exchange", self.registry, mishap, *command, *out)

    @rule(
        publisher=publishers, content=st.sampled_from("BAC"), resign=st.booleans(), mishap=mishaps
    )
    def publish(self, publisher, content, resign, mishap):
        """Release new content, or revert to an earlier one (invariant 5)."""
        content, key = f"{content}, by {publisher}", self.keys[publisher][-1]
        expected = self.registry.must_release(publisher, content, resign)
        before = self.world.stored_files(publisher)
        ran = self.change_registry(
            mishap,
            *("add", self.world.source(publisher, content), "--bump", *["--resign"] * resign),
            *("--publisher", publisher, "--key", self.world.key_files(key.name)[0], "--json"),
        )
        added = self.world.stored_files(publisher).items() - before.items()
        assert_agrees(expected, len(added), ran)
        for patch, file in added:
            assert all(patch > old.patch for old in self.registry.of(publisher))
            self.registry.releases.append(Release(publisher, patch, content, key))
            shutil.copy(file, self.world.file_of(self.registry.releases[-1]))
        current = self.registry.current(publisher)
        assert (current and current.content == content) or ran.json["findings"], ran.out
        self.build(mishap)

    @rule(publisher=publishers, content=st.sampled_from("BAC"), mishap=mishaps)
    def rotate(self, publisher, content, mishap):
        """Name a successor, and publish with it."""
        old = self.keys[publisher][-1]
        command = ("trust", "rotate", self.new_key(publisher, old))
        ran = self.change_registry(mishap, *command, "--key", self.world.key_files(old.name)[0])
        assert mishap or ran.status == 0, ran.err
        self.publish(publisher, content, resign=False, mishap=None)

    @rule(publisher=publishers, age=ages, mishap=mishaps)
    def revoke(self, publisher, age, mishap):
        """Revoke a key as stolen. A publisher who is left without a key gets a new one."""
        key = pick(self.keys[publisher], age)
        command = ("trust", "revoke", self.world.key_files(key.name)[1])
        ran = self.change_registry(mishap, *command, "--reason", "key-compromise")
        assert ran.status == 0, ran.err
        self.registry.stolen.add(key)
        if self.registry.distrusts(self.keys[publisher][-1]):
            self.accept_new_key(publisher)
        self.build(mishap)

    @rule(
        publisher=publishers,
        age=ages,
        flag=st.sampled_from(("--withdraw", "--takedown", "--activate")),
        mishap=mishaps,
    )
    def set_status(self, publisher, age, flag, mishap):
        registry, release = self.registry, pick(self.registry.of(publisher), age)
        reason = () if flag == "--activate" else ("--reason", "The operator decided so.")
        ran = self.change_registry(mishap, "status", release.name, flag, *reason)
        is_final = release in registry.taken_down and flag != "--takedown"
        is_allowed = not is_final and not (flag == "--activate" and registry.distrusts(release.key))
        assert_agrees(is_allowed, ran.status == 0, ran)
        if is_allowed and flag == "--activate":
            registry.withdrawn.discard(release)
        elif is_allowed:
            (registry.withdrawn if flag == "--withdraw" else registry.taken_down).add(release)
        self.build(mishap)

    @rule(mishap=mishaps)
    def mirror(self, mishap):
        command = ("mirror", self.world.root / "exchange", self.world.root / "mirror")
        self.write_exchange("carrier", "mirror", self.builds["exchange"], mishap, *command)

    def merge(self):
        commit(self.world.registry.parent)
        self.base = self.registry.statuses

    @rule()
    def gate(self):
        """Take all changes since the last time as one pull request (invariant 6)."""
        if self.base == (now := self.registry.statuses):
            return
        report = self.change_registry(None, "gate", "--base", "HEAD", "--json").json
        changed = {name for name, _ in self.base.items() ^ now.items()}
        shown = {effect["subject"].removeprefix("cartridge ") for effect in report["effects"]}
        assert changed <= shown, report
        self.merge()

    # The devices.

    def checkout(self, device):
        return Checkout(self.world.root / device)

    def release(self, publisher, version):
        return next(each for each in self.registry.of(publisher) if each.version == version)

    def intact_release(self, device, publisher):
        """Return the release that the checkout claims to hold, if it really does."""
        if skill := self.checkout(device).skill(publisher):
            release = self.release(publisher, skill[0])
            return release if skill[1] == skill_text(publisher, release.content) else None
        return None

    def locked(self, device, publisher):
        """Return the release that the lock pins, and the sequence of the build that it records."""
        entry = self.checkout(device).locked(publisher)
        return self.release(publisher, entry["version"]), entry["exchange"]["sequence"]

    def expect_install(self, device, release, consent=False):
        """Say whether installing succeeds. Edits and unknown files may stand in its way."""
        model, checkout = self.devices[device], self.checkout(device)
        is_free = not checkout.has_planted_skill() and (
            checkout.skill(release.publisher) is None
            or self.intact_release(device, release.publisher) in model.installed
        )
        return model.accepts(release, consent) and (is_free or None)

    def expect_download(self, device, address, release, consent=False, locked_sequence=0):
        build = self.builds[address]
        if not self.devices[device].contact(build, locked_sequence):
            return False
        return build.status(release) == "active" and self.expect_install(device, release, consent)

    def change_checkout(self, device, wanted, mishap, *command, downloads=True):
        """Run a command, and compare each release in `wanted` with its expected outcome.

        Each is judged by itself, whatever becomes of the others (invariant 8).
        """
        checkout, model = self.checkout(device), self.devices[device]
        before = {publisher: checkout.skill(publisher) for publisher in PUBLISHERS}
        states = [checkout.installed_state()]
        if mishap:
            self.world.run_with_mishap(device, mishap, *command)
            self.read(device, "list")
            self.world.run(device, "uninstall", "nothing")  # It recovers, and does nothing else.
            states.append(checkout.installed_state())
        ran = self.world.run(device, *command, "--json")
        assert states[-1] in (states[0], checkout.installed_state()), "It was left half done."
        succeeded = {(line["publisher"], line["version"]) for line in ran.lines if line["ok"]}
        for release, expected in wanted.items():
            publisher, skill = release.publisher, checkout.skill(release.publisher)
            is_done = skill != before.pop(publisher) or (publisher, release.version) in succeeded
            if mishap and states[-1] != states[0] and command[0] == "update":
                is_done |= self.locked(device, publisher)[0] == release
            assert_agrees(expected, is_done, ran)
            if is_done:
                assert skill[0] == release.version
                assert expected is None or self.intact_release(device, publisher) == release
                model.keys.add(release.key)
                model.installed.add(release)
                model.downloaded |= {release} if downloads else set()
            else:
                assert ran.status != 0, ran.out
        assert all(checkout.skill(publisher) == skill for publisher, skill in before.items())
        self.to_audit.append(device)

    def read(self, device, *command):
        """Run a command that must not write to the project (invariant 2)."""
        before = self.checkout(device).snapshot()
        ran = self.world.run(device, *command, "--json")
        assert self.checkout(device).snapshot() == before
        return ran

    @rule(
        device=devices,
        address=addresses,
        publisher=publishers,
        age=st.none() | ages,
        consent=st.booleans(),
        mishap=mishaps,
    )
    def install(self, device, address, publisher, age, consent, mishap):
        """Install one version by name, or with no `age` the current one."""
        current = self.builds[address].current(publisher) if age is None else None
        release = current or pick(self.registry.of(publisher), age or 0)
        name = f"{publisher}/tool" if current else release.name
        wanted = {release: self.expect_download(device, address, release, consent)}
        options = ("--from", self.world.root / address, "--dir", "skills")
        self.change_checkout(
            device, wanted, mishap, "install", name, *options, *["--accept-key"] * consent
        )

    @rule(device=devices, publisher=publishers, age=ages, mishap=mishaps)
    def install_file(self, device, publisher, age, mishap):
        release = pick(self.registry.of(publisher), age)
        wanted = {release: self.expect_install(device, release)}
        command = ("install", self.world.file_of(release), "--dir", "skills")
        self.change_checkout(device, wanted, mishap, *command, downloads=False)

    @rule(device=devices, address=st.none() | addresses, mishap=mishaps)
    def restore(self, device, address, mishap):
        """Install what the lock lists, or with no `address` do so offline."""
        wanted = {}
        for release, sequence in (self.locked(device, each) for each in PUBLISHERS):
            if address:
                wanted[release] = self.expect_download(device, address, release, False, sequence)
            else:
                is_cached = release in self.devices[device].downloaded
                wanted[release] = self.expect_install(device, release) and (is_cached or None)
        source = ("--from", self.world.root / address) if address else ("--offline",)
        self.change_checkout(device, wanted, mishap, "install", *source, downloads=bool(address))

    @rule(device=devices, address=addresses, mishap=mishaps)
    def update(self, device, address, mishap):
        wanted = {}
        for release, sequence in (self.locked(device, each) for each in PUBLISHERS):
            self.devices[device].contact(self.builds[address], sequence)
            current = self.builds[address].current(release.publisher)
            has_range = self.checkout(device).locked(release.publisher).get("range")
            if current not in (None, release) and not has_range:
                wanted[current] = self.expect_download(device, address, current, False, sequence)
        command = ("update", "--from", self.world.root / address)
        self.read(device, *command, "--dry-run")
        self.change_checkout(device, wanted, mishap, *command)

    @rule(device=devices, address=addresses)
    def search(self, device, address):
        """Any contact teaches the device, and an older build is refused (invariant 3)."""
        ran = self.read(device, "search", "change", "--in", self.world.root / address)
        is_accepted = self.devices[device].contact(self.builds[address])
        assert_agrees(is_accepted, "exchange-rollback" not in ran.out + ran.err, ran)
        self.to_audit.append(device)

    @rule(device=devices, publisher=publishers, edit=st.sampled_from(EDITS))
    def edit_checkout(self, device, publisher, edit):
        getattr(self.checkout(device), edit)(publisher)
        self.to_audit.append(device)

    @rule(device=devices)
    def pull_from_teammate(self, device):
        (teammate,) = self.devices.keys() - {device}
        self.checkout(device).replace_with(self.checkout(teammate))
        self.to_audit.append(device)

    # What must hold after every step.

    @invariant()
    def the_builds_say_what_the_model_does(self):
        for address, build in self.builds.items():
            assert self.world.sequence(address) == build.sequence
            assert self.world.statuses(address) == build.statuses

    @invariant()
    def an_audit_passes_only_what_is_signed_locked_and_allowed(self):
        """Invariants 1 and 7. The audit is offline, so that it teaches the device nothing."""
        for device in dict.fromkeys(self.to_audit):
            model, checkout = self.devices[device], self.checkout(device)
            ran = self.read(device, "audit", "--offline")
            for publisher in PUBLISHERS:
                release = self.intact_release(device, publisher)
                lines = [line for line in ran.lines if line.get("publisher") == publisher]
                expected = release == self.locked(device, publisher)[0] and model.accepts(release)
                if expected and (release not in model.installed or checkout.has_planted_skill()):
                    expected = None
                assert lines, ran.out
                assert_agrees(expected, all(line["ok"] for line in lines), ran)
                assert all("status" in line["skipped"] for line in lines)
            if checkout.has_planted_skill() or checkout.has_broken_entry():
                assert ran.status == 1, ran.out
        self.to_audit.clear()


def test_every_history_keeps_the_invariants(cli, tmp_path, monkeypatch):
    world = World(tmp_path / "world", cli, monkeypatch)
    # Shrinking would take many minutes, so it is left to the longer runs.
    phases = [Phase.generate, *[Phase.shrink] * ("CARTEX_HISTORIES" in os.environ)]
    size = settings(max_examples=HISTORIES, stateful_step_count=STEPS, phases=phases)
    run_state_machine_as_test(seed(SEED)(lambda: History(world)), settings=size)
