"""What the core may not touch, and the other packages share: files, the clock, and native Ed25519."""
