import pytest

from released import stored


@pytest.fixture(params=stored.RELEASES)
def release(request):
    """Each released commit that has a folder here."""
    return request.param


@pytest.fixture
def restore(release, tmp_path, monkeypatch):
    """A function that copies the stored files, and makes the copy the current folder and device."""

    def restore(**options):
        root = stored.restore(stored.HERE / release / "files", tmp_path / "stored", **options)
        for name, value in stored.device_environment(root).items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("CARTEX_SALT", raising=False)
        monkeypatch.chdir(root)
        return root

    return restore


@pytest.fixture
def files(restore):
    """A copy of the stored files."""
    return restore()
