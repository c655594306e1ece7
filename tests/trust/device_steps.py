"""The steps of a history that the users of the two devices take."""

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from support.trust_model import Policy
from support.trust_world import PUBLISHERS, Checkout, skill_text
from trust.choices import addresses, ages, assert_agrees, devices, mishaps, pick, publishers

EDITS = ("forge_receipt", "delete_skills", "plant_skill", "edit_skill", "break_lock_entry")
policies = st.sampled_from([Policy(), *map(Policy, PUBLISHERS), None])


class DeviceSteps(RuleBasedStateMachine):
    """Each step changes both a real device and its model, which `History` sets up."""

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
        self.devices[device].policies["project"] = self.devices[teammate].policies["project"]
        self.to_audit.append(device)

    @rule(device=devices, place=st.sampled_from(("user", "project")), policy=policies)
    def set_policy(self, device, place, policy):
        """Write or delete the user's policy, or the one that travels with the checkout."""
        self.world.write_policy(device, place, policy)
        self.devices[device].policies[place] = policy
        self.to_audit.append(device)
