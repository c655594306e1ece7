"""The gate's rule for an Exchange's identity: its id, its signing key and its recovery key.

A client remembers all three, and accepts another key only through a handover, which is a signed
statement that names the next one. This module refuses a pull request whose build such a client
would refuse. It follows handovers with the client's own code, and does no I/O.
"""

from collections.abc import Iterator

from cartex.core.base.findings import Finding, error
from cartex.core.exchange.anchor import ExchangeKeys
from cartex.core.signing.rotation import Rotation
from cartex.gate.state import RegistryState
from cartex.registry.keyring import rotation_path
from cartex.registry.layout import CONFIG_FILE


def check_exchange_identity(base: RegistryState, merged: RegistryState) -> Iterator[Finding]:
    """Refuse a new id, a handover by the wrong key, and a recovery key replaced without consent."""
    if base.registry.config.id not in (None, merged.registry.config.id):
        message = "Clients know the Exchange by its id, and would refuse a build with another."
        yield error("exchange-key-changed", message, f"{CONFIG_FILE}: id")
    known, handovers = base.registry.keyring.rotations, merged.registry.handovers()
    for path, rotation in merged.registry.keyring.rotations.items():
        is_known_subject = rotation in handovers or rotation.subject.startswith("publisher:")
        if path not in known and not is_known_subject:
            yield error("key-not-accepted", "It is a handover of another Exchange.", path)

    earlier = base.registry.handovers()
    new = [handover for handover in handovers if handover not in earlier]
    keys = ExchangeKeys(
        _signing_keyid(base, new),
        base.recovery_key.keyid if base.recovery_key else None,
        earlier[-1].signed_at if earlier else None,
    )
    for handover in new:
        if (following := keys.after([handover])) == keys:
            yield error("key-not-accepted", _why_not(handover, keys), rotation_path(handover))
        keys = following
    if keys.recovery not in (None, merged.recovery_key and merged.recovery_key.keyid):
        message = (
            f"Clients accept only {keys.recovery} as the recovery key. To replace it, sign "
            "`cartex trust handover --recovery` with it, and name the new key here."
        )
        yield error("exchange-key-changed", message, f"{CONFIG_FILE}: recovery_key")
    if earlier and not new and merged.pipeline_keyid != keys.keyid:
        message = f"The Exchange was handed to {keys.keyid}. The pipeline must build with that key."
        yield error("signer-mismatch", message)


def _signing_keyid(base: RegistryState, new: list[Rotation]) -> str:
    """Return the key that signs the base's Exchange, or "" if that is unknown."""
    if earlier := base.registry.handovers():
        return earlier[-1].new.keyid
    # The caller may already name the key that the pipeline will use after the handover.
    if base.pipeline_keyid and not (new and base.pipeline_keyid == new[-1].new.keyid):
        return base.pipeline_keyid
    now, operator = base.registry.context.now, base.registry.config.publisher or ""
    if keyid := base.likely_pipeline_keyid(now):
        return keyid
    is_operators = new and base.registry.keyring.accepts(operator, new[0].old.keyid, now)
    return new[0].old.keyid if is_operators else ""


def _why_not(handover: Rotation, keys: ExchangeKeys) -> str:
    required = keys.recovery or keys.keyid
    if handover.old.keyid == required:
        return f"A handover must be later than the last, {keys.handed_over_at}."
    if required:
        return f"It is signed by {handover.old.keyid}. Only {required} can hand the Exchange over."
    return (
        f"It is signed by {handover.old.keyid}, and nothing in the base shows that to be the "
        "Exchange's key. If it is, name it with --pipeline-key."
    )
