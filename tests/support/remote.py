"""A git repository that stands for someone else's, with entries that git itself wouldn't add."""

import subprocess

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 12\n"


def skill(name, body="Do it well.", extra=""):
    return f"---\nname: {name}\ndescription: Use it for {name} work.\n{extra}---\n{body}\n"


class Remote:
    """Commits are made from the index alone, so no setting or attribute changes their bytes."""

    def __init__(self, folder):
        self.folder, self.url = folder, folder.as_uri()
        folder.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments, stdin=b""):
        identity = ["-c", "user.name=Tests", "-c", "user.email=tests@example.org"]
        command = ["git", "-C", self.folder, *identity, *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, check=True)
        return done.stdout.decode().strip()

    def commit(self, files, *options):
        """Each value is text or bytes, a pair of git's mode and that, or None to delete the path."""
        lines = []
        for path, value in files.items():
            mode, content = value if isinstance(value, tuple) else ("100644", value)
            if content is None:
                mode, blob = "0", "0" * 40
            elif mode == "160000":
                blob = content
            else:
                data = content if isinstance(content, bytes) else content.encode()
                blob = self.git("hash-object", "-w", "--stdin", stdin=data)
            lines.append(f"{mode} {blob}\t{path}\0")
        self.git("update-index", "-z", "--index-info", stdin="".join(lines).encode())
        self.git("commit", "--quiet", "--allow-empty", "--message=Change", *options)
        return self.git("rev-parse", "HEAD")
