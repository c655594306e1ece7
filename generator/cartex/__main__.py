"""Start Cartex as a program of its own, through the `cartex` command or `python -m cartex`."""

import atexit
import gc


def run() -> None:
    """Run the command line, and exit with its status."""
    # A short command spends most of its time importing modules, which stay alive until it exits.
    # By default the garbage collector scans them many times as they load, and again at exit.
    # That makes `cartex verify` a fifth slower, and no longer twice as fast as the ACX reference.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

    from cartex.cli.main import main

    main()


if __name__ == "__main__":
    run()
