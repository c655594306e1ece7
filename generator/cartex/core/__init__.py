"""Bytes in, typed results out.

Nothing under this package touches a file, the network, the clock or the environment. The time, the
trust policy and the Ed25519 primitive arrive in a `Context`, so the same code gives the same
answer on the device and under Pyodide.
"""
