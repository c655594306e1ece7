"""The steps of a history that the publishers and the operator take."""

import copy
import shutil

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from support.repository import commit
from support.trust_model import Key, Release
from trust.choices import ages, assert_agrees, mishaps, pick, publishers


class RegistrySteps(RuleBasedStateMachine):
    """Each step changes both the real registry and its model, which `History` sets up."""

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
