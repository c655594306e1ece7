"""Public keys and signature formats. Whether to trust a signer is decided in `core.trust`.

`keys` reads Ed25519 public keys. `dsse` makes and checks the envelope that holds every artifact's
signature. `signed_json` embeds such an envelope in a JSON object, and `rotation` uses that for the
statement that one key succeeds another.
"""

__all__ = ["dsse", "keys", "rotation", "signed_json"]
