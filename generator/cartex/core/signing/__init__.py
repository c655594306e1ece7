"""Public keys and signature formats. Whether to trust a signer is decided in `core.trust`.

`keys` reads Ed25519 public keys. `dsse` makes and checks the envelope that holds every artifact's
signature. `signed_json` embeds such an envelope in a JSON object, and `rotation` uses that for the
statement that one key succeeds another. `model_signing` reads the OpenSSF's signatures of folders.
"""

__all__ = ["dsse", "keys", "model_signing", "rotation", "signed_json"]
