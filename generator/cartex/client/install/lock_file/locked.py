"""Get the cartridge that a lock entry pins from the cache, and check that it is that one.

This module reads the cache and the device's state. It writes nothing, and uses no network.
"""

from cartex.client.install.lock_file.lock import LOCK_FILE, LockEntry
from cartex.client.sources import cache
from cartex.client.sources.device import Device
from cartex.core.base.findings import Refused, Unreachable, error
from cartex.core.trust.context import Context
from cartex.core.verify import Verified, load_cartridge
from cartex.system.files import located
from cartex.system.folders import cache_folder


def load_from_cache(entry: LockEntry, context: Context) -> Verified:
    """Verify and return a locked cartridge. Raise `Unreachable` if it is not in the cache."""
    if (data := cache.read_artifact(entry.file)) is None:
        raise Unreachable(
            f"{entry.coordinate} is not in the cache. Install once without --offline."
        )
    with located(str(entry.coordinate)):
        verified, _ = load_cartridge(data, context.with_spare_keys(cache.read_key(entry.keyid)))
        require_matches_lock(entry, verified)
    return verified


def require_matches_lock(entry: LockEntry, verified: Verified) -> None:
    """Raise `Refused` unless the cartridge has the name, version, digest and key in `entry`."""
    actual = (verified.coordinate, verified.report.digest, verified.report.keyid)
    if actual != (entry.coordinate, entry.digest, entry.keyid):
        raise lock_mismatch()


def lock_mismatch() -> Refused:
    """Return the error for a cartridge that is not the one in the lock file."""
    message = f"Its content or its key is not what {LOCK_FILE} pins. Don't use it."
    return Refused(error("pin-mismatch", message))


def confirmed_origin(entry: LockEntry, location: str, device: Device) -> str:
    """Return where a policy should take a cached cartridge to be from.

    A lock file can name any source. So `location` counts only if this device has seen the release
    on the Exchange there. Otherwise all that is known is that it comes from the cache.
    """
    pinned = device.sources.get(device.locate(location))
    history = pinned and device.trust.history_of(pinned.anchor)
    release = history.find(entry.coordinate, entry.digest) if history else None
    return location if release and release.status != "not-listed" else str(cache_folder())
