"""Tests of the secret scan that runs before signing. The secrets are random, and none is real."""

import random
import string

import pytest

import cartex
from cartex.core.review.secrets.rules import FORMATS, secrets_in
from cartex.core.review.secrets.scan import scan_json
from support import made

ALNUM = string.ascii_letters + string.digits
URL_SAFE, UPPER, HEX = ALNUM + "-_", string.ascii_uppercase + string.digits, "0123456789abcdef"
PACK = ("-o", "c.acx", "--publisher", "org.example")

# In each shape, a string is literal text and (alphabet, n) stands for n random characters.
SHAPES = {
    "aws-access-key": ["AKIA", (UPPER, 16)],
    "github-token": ["ghp_", (ALNUM, 36)],
    "gitlab-token": ["glpat-", (URL_SAFE, 20)],
    "slack-token": ["xoxb-", (string.digits, 12), "-", (ALNUM, 24)],
    "slack-webhook": [
        "https://hooks.slack.com/services/T",
        (UPPER, 8),
        "/B",
        (UPPER, 8),
        "/",
        (ALNUM, 24),
    ],
    "google-api-key": ["AIza", (URL_SAFE, 35)],
    "anthropic-key": ["sk-ant-api03-", (URL_SAFE, 93)],
    "openai-key": ["sk-proj-", (URL_SAFE, 100)],
    "stripe-key": ["sk_live_", (ALNUM, 24)],
    "npm-token": ["npm_", (ALNUM, 36)],
    "pypi-token": ["pypi-AgE", (URL_SAFE, 80)],
    "huggingface-token": ["hf_", (string.ascii_letters, 34)],
    "sendgrid-key": ["SG.", (URL_SAFE, 22), ".", (URL_SAFE, 43)],
    "digitalocean-token": ["dop_v1_", (HEX, 64)],
    "docker-token": ["dckr_pat_", (URL_SAFE, 27)],
    "age-key": ["AGE-SECRET-KEY-1", (UPPER, 58)],
    "jwt": ["eyJ", (URL_SAFE, 30), ".eyJ", (URL_SAFE, 60), ".", (URL_SAFE, 43)],
    "private-key": ["-----BEGIN RSA PRIVATE", " KEY-----\r\n", (ALNUM + "+/", 64)],
    "assigned-secret": ["AWS_SECRET_ACCESS_KEY=", (ALNUM + "+/", 40)],
    "assigned-secret, hex": ['"client_secret": "', (HEX, 32), '"'],
    "assigned-secret, short": ["api_key = '", (ALNUM, 24), "'"],
    "assigned-secret, password": ["DB_PASSWORD: ", (ALNUM, 16)],
    "bearer-token": ["Authorization: Bearer ", (ALNUM, 40)],
    "url-password": ["postgres://app:", (ALNUM, 20), "@db.internal/app"],
}


def generate(name, rng):
    """Return a random secret of the shape called `name`."""
    return "".join(
        p if isinstance(p, str) else "".join(rng.choices(p[0], k=p[1])) for p in SHAPES[name]
    )


def test_every_format_has_a_generator():
    assert FORMATS.keys() <= SHAPES.keys()


@pytest.mark.parametrize("name", SHAPES)
def test_generated_secrets_are_all_stopped(name):
    rng = random.Random(name)
    for _ in range(500):
        text = rng.choice(["{}", "Use `{}` here.", "x\\n{}\n", "密钥{}"]).format(
            generate(name, rng)
        )
        assert [rule for rule, _, _ in secrets_in(text)] == [name.partition(",")[0]], text


@pytest.mark.parametrize(
    "text",
    [
        'api_key="YOUR_API_KEY"',
        'api_key=os.environ.get("OPENAI_API_KEY")',
        "token = process.env.GITHUB_TOKEN;",
        "password: ${{ secrets.DB_PASSWORD_2 }}",
        "const accessToken = await getAccessTokenV2(user1)",
        "secret = settings.oauth2_client_secret",
        "max_tokens: 100000",
        "(secret|key|seed|priv|private|sk|nonce)",
        "System.Web, Culture=neutral, PublicKeyToken=b03f5f7f11d50a3a",
        '"secretVersionId": "3f786850e387550fdab836ed7e6dc881"',
        "token = refreshTokenFromCache",
        "api_key: sk-or-v1-project1-key",
        "secret: kubernetes-dashboard-token",
        "TOKEN = 'testtoken-0123456789abcdef'",
        "KDF for passwords: Argon2/scrypt/bcrypt",
        "| api_key | AuthenticationProvider | required |",
        "postgres://user:password@localhost/db",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "token_hash: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "~/.claude/skills/",
        "AKIA" + "IOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "Bearer eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9...",
        "Look for -----BEGIN RSA PRIVATE" + " KEY----- in the diff.",
    ],
)
def test_placeholders_hashes_and_code_pass(text):
    assert list(secrets_in(text)) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "binary"])
def test_a_finding_gives_file_line_and_rule_and_never_the_secret(cli, tmp_path, encoding):
    secret = generate("github-token", random.Random(1))
    text = f"one\r\ntwo\r\nexport X={secret}\r\n"
    made.skill(
        tmp_path / "all/team",
        files={
            "scripts/.env": b"\0\xff " + text.encode()
            if encoding == "binary"
            else text.encode(encoding)
        },
    )
    ran = cli("pack", "all", *PACK, "--json", status=1)
    assert "team/review/scripts/.env:3" in ran.err
    assert "github-token" in ran.err
    assert secret[4:12] not in ran.out + ran.err
    assert not (tmp_path / "c.acx").exists()


def test_a_waiver_covers_one_finding_and_is_recorded(cli, tmp_path):
    first, second = (generate("npm-token", random.Random(seed)) for seed in (1, 2))
    source = made.skill(tmp_path, body=f"{first}\n{first}\n")
    one, two = (
        f["message"].split("waive ")[1][:12]
        for f in cli("pack", source, *PACK, "--json", status=1).json["findings"]
    )
    cli("pack", source, *PACK, "--waive", one, status=1)
    made.write(
        source, {"cartridge.toml": f'waivers = [{{id = "{two}", reason = "Revoked long ago"}}]'}
    )
    cli("pack", source, *PACK, "--waive", one)
    assert "Revoked long ago" in cli("inspect", "c.acx").out
    cli("lint", "c.acx")
    made.skill(tmp_path, body=f"{second}\n{first}\n")
    cli("pack", source, *PACK, "--waive", one, status=1)


def test_every_kind_is_scanned_before_signing(tmp_path):
    secret = generate("stripe-key", random.Random(1))
    memory = f'memory = [{{title = "Key", summary = "It is {secret}"}}]'
    for make in (
        lambda: made.packed(made.skill(tmp_path, files={"cartridge.toml": memory})),
        lambda: made.signed(made.workflow() | {"name": secret}),
        lambda: made.signed(made.graph() | {"name": secret}),
    ):
        with pytest.raises(cartex.Refused, match="stripe-key"):
            make()


@pytest.mark.parametrize(
    "form",
    [
        "{NAME}={value}",
        'export MY_{NAME}_SENDGRID="{value}"',
        '{{"{name}":"{value}","other":1}}',
        "  {name}: {value}",
        "{name}: >-\n  {value}",
        'os.environ["{NAME}"] = "{value}"',
        '{name}: str = b"{value}"',
        'const {name}: string = "{value}";',
        "**{name}:** `{value}`",
        "| {name} | `{value}` |",
        "<{name}>{value}</{name}>",
        "tool --{flag} {value}",
        "/cb?token_type=bearer&{name}={value}&state=1",
    ],
)
def test_assigned_secrets_are_stopped_however_they_are_written(form):
    rng = random.Random(form)
    for _ in range(500):
        name = rng.choice(["api_key", "password", "token", "client_secret"])
        alphabet = rng.choice([ALNUM, HEX, ALNUM + "+/", string.ascii_letters, UPPER])
        value = "".join(rng.choices(alphabet, k=rng.randint(20, 40)))
        text = form.format(name=name, NAME=name.upper(), flag=name.replace("_", "-"), value=value)
        assert [text[start:end] for _, start, end in secrets_in(text)] == [value], text


@pytest.mark.parametrize("value", ["in use", 1, {"note": "in use"}])
def test_a_secret_that_is_a_json_key_is_found_and_not_printed(value):
    secret = generate("github-token", random.Random(1))
    assert [finding.where for finding in scan_json({"seen": {secret: value}})] == ["seen.…"]
