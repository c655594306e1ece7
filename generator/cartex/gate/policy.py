"""Read the policies that would govern a build of one of the gate's checkouts.

This module reads the temporary checkout, and the system's and the user's policy files.
"""

import os
from pathlib import Path

from cartex.core.base.findings import Refused, error
from cartex.core.policy.evaluator import Policies, Policy
from cartex.gate.checkout import Checkout
from cartex.system.policies import POLICY_FILE, load_policies, read_policies_in


def policy_folders(checkout: Checkout) -> list[Path]:
    """Return the registry's folder and those above it in the repository, outermost first."""
    folders = [checkout.registry_root, *checkout.registry_root.parents]
    return [folder for folder in reversed(folders) if folder.is_relative_to(checkout.root)]


def policy_path(checkout: Checkout, folder: Path) -> str:
    """Return the path of a folder's policy file, as seen from the registry."""
    return Path(os.path.relpath(folder / POLICY_FILE, checkout.registry_root)).as_posix()


def checkout_policies(checkout: Checkout, temporary_keyid: str, keyid: str | None) -> Policies:
    """Return the policies, with the gate's temporary key allowed wherever the pipeline's key is.

    If `keyid`, the pipeline's key, is unknown, it is taken to be one of those listed. Raise
    `Refused` if a policy can't be read.
    """
    files = list(load_policies(None).files)
    for folder in policy_folders(checkout):
        name = policy_path(checkout, folder)
        if not checkout.holds(folder / POLICY_FILE):
            message = "A policy must be a file in the repository, where a reviewer can see it."
            raise Refused(error("link-outside", message, name))
        files += (policy._replace(name=name) for policy in read_policies_in([folder]).files)
    return Policies(tuple(_with_temporary_key(each, temporary_keyid, keyid) for each in files))


def _with_temporary_key(policy: Policy, temporary_keyid: str, keyid: str | None) -> Policy:
    keys = policy.rules.allow.keys
    if not keys or (keyid and keyid not in keys):
        return policy
    allow = policy.rules.allow.model_copy(update={"keys": [*keys, temporary_keyid]})
    return policy._replace(rules=policy.rules.model_copy(update={"allow": allow}))
