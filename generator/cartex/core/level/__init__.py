"""Levels (ACX 10): credentials by which an independent verifier rates a cartridge."""
