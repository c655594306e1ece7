"""The command line: one small module for each command, which parses and prints and no more."""
