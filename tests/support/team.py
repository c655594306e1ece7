"""A small registry that a test changes and builds, with no site, which makes that quick."""

import itertools

from support import made


class Team:
    def __init__(self, cli, folder, settings=""):
        self.cli, self.folder = cli, folder
        self.registry, self.out = folder / "registry", folder / "exchange"
        self._sequence = itertools.count(100)
        config = f'id = "team"\npublisher = "{made.PUBLISHER}"\nsite = false\n{settings}'
        made.write(self.registry, {"cartex.toml": config})
        for name, key in (("key", made.KEY), ("other", made.OTHER_KEY), ("third", made.THIRD_KEY)):
            made.write(folder, {f"{name}.pem": key.pem, f"{name}.pub": key.public.pem})

    def run(self, *arguments, **options):
        return self.cli(*arguments, "--registry", self.registry, **options)

    def release(
        self, version="1.0.0", name="review", key=made.KEY, publisher=made.PUBLISHER, **skill
    ):
        skill.setdefault("body", f"Read it twice, says {version}.\n")
        source = made.skill(self.folder / "work" / publisher / version, name, **skill)
        return self.add(made.packed(source, key, publisher=publisher, version=version))

    def add(self, data):
        self.run("add", made.write(self.folder, {"new": data}) / "new")
        return data

    def build(self, *more, out=None):
        self.run("build", "--out", out or self.out, "--sequence", next(self._sequence), *more)
        return out or self.out
