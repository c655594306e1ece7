"""Run the command line when the package is started as `python -m cartex`."""

from cartex.cli.main import main

if __name__ == "__main__":
    main()
