"""Drive the commands through random histories, and compare each step with a model of the invariants.

Two publishers share an operator's registry. Two devices use its Exchange, directly and through a
mirror that lags, and each has a checkout of one project. The invariants are numbered as in the
manual's threat model. CARTEX_HISTORIES sets the number of histories, and CARTEX_SEED the seed.
"""

import os
import shutil

from hypothesis import Phase, seed, settings
from hypothesis.stateful import invariant, run_state_machine_as_test

from support import made
from support.repository import git
from support.trust_model import Catalog, Device, Policy
from support.trust_world import PUBLISHERS, World
from trust.choices import assert_agrees
from trust.device_steps import DeviceSteps
from trust.registry_steps import RegistrySteps

HISTORIES, STEPS = int(os.environ.get("CARTEX_HISTORIES", "7")), 40
SEED = int(os.environ.get("CARTEX_SEED", "1"))


class History(RegistrySteps, DeviceSteps):
    """Each history starts with both publishers' first releases installed on both devices.

    The server has a user's policy from the start, and the laptop has none.
    """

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
        self.set_policy("server", "user", Policy())
        for device in self.devices:
            for publisher in PUBLISHERS:
                self.devices[device].keys.add(self.keys[publisher][0])
                self.install(device, "exchange", publisher, None, consent=False, mishap=None)
        git("init", "-q", "-b", "main", cwd=world.registry.parent)
        self.merge()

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
                if expected and (not model.can_check(release) or checkout.has_planted_skill()):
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
