import uuid

import pytest

from support.oci import fronted


@pytest.fixture
def exchange(team):
    team.release()
    return team.build()


@pytest.fixture
def prefix():
    return f"t{uuid.uuid4().hex[:8]}"


@pytest.fixture
def front(oci_host):
    with fronted(oci_host) as server:
        yield server


@pytest.fixture
def push(cli, exchange, front, prefix):
    def run(*more, **options):
        return cli(
            "push", exchange, f"oci://{front.host}/{prefix}", "--plain-http", *more, **options
        )

    return run
