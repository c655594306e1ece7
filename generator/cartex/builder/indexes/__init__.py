"""The files of an Exchange that programs read to find artifacts."""
