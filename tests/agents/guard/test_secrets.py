import base64
import hashlib
import json
import pickle
import random
import string
import textwrap
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.guard.secrets import Redactor, denied_globs, holds_marker


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def pem(seed, width=64):
    body = base64.b64encode(b"the same header in every key" + random.Random(seed).randbytes(600)).decode()
    lines = "\n".join(textwrap.wrap(body, width))
    return f"-----BEGIN RSA PRIVATE KEY-----\n{lines}\n-----END RSA PRIVATE KEY-----\n"


def redactor(credentials=(), hidden=(), visible="", **options):
    return Redactor(credentials, [text.encode() for text in hidden], visible.__contains__, **options)


SHAPED = [
    ("{}", "AKIA" + noise(16, string.ascii_uppercase + "234567")),
    ("{}", "ghp_" + noise(36)),
    ("{}", "ghp_" + "a" * 36),
    ("{}", "github_pat_" + noise(82)),
    ("{}", "sk-ant-api03-" + noise(90)),
    ("{}", "sk-" + noise(64, "0123456789abcdef")),
    ("{}", "sk_live_" + noise(99)),
    ("{}", "xoxb-1234567890-1234567890-" + noise(24)),
    ("{}", "AIza" + noise(35)),
    ("{}", f"eyJ{noise(20)}.eyJ{noise(40)}.{noise(43)}"),
    ("postgres://app:{}@db/app", "Tr0ub4dor-x"),
    ("aws_secret_access_key = {}", noise(20) + "/" + noise(19)),
    ('"clientSecret": "{}"', noise(32)),
    ("API_KEY={}", noise(32, "0123456789abcdef")),
    ("Authorization: Bearer {}", noise(40)),
]


@pytest.mark.parametrize(("context", "secret"), SHAPED)
def test_a_secret_shape_is_redacted_and_refused_unless_the_repository_shows_it(context, secret):
    text = f"first line\n设置 '{context.format(secret)}' end\n"
    before, after = text.split(secret)
    redacted = redactor().redact(text)
    assert holds_marker(redacted) and not holds_marker(text)
    assert (
        redacted.startswith(before + "[") and redacted.endswith("]" + after) and secret[-8:] not in redacted
    )
    assert redactor().redact(redacted) == redacted
    (description,) = redactor().new_secrets(None, text.encode())
    assert description.endswith("on line 2") and secret not in description
    assert redactor().new_secrets(secret.encode(), text.encode()) == []
    assert redactor(visible=secret).redact(text) == text
    assert redactor(visible=secret).new_secrets(None, text.encode()) == []


def test_hashes_lock_files_and_identifiers_raise_no_alarm():
    digests = [hashlib.sha512(b"%d" % n) for n in range(300)]
    text = "\n".join(
        [
            (Path(__file__).parents[3] / "uv.lock").read_text()[:100_000],
            *(f'"js-tokens": "sha512-{base64.b64encode(d.digest()).decode()}",' for d in digests),
            *(f"github.com/a/token v1.0.0 h1:{base64.b64encode(d.digest()[:32]).decode()}" for d in digests),
            *(f'commit {d.hexdigest()[:40]} cache_key = "{d.hexdigest()}"' for d in digests),
            "token = self.access_token_from_request_v2",
            "secret_key = generateSecretKeyForUser2(x)",
            'TOKEN_URL = "https://example.com/oauth2/v1/token"',
            'password = "correct-horse-battery-staple"',
            "url = f'postgres://{user}:{password1}@localhost' or 'amqp://guest:password123@localhost'",
            "pip install sk-learn-with-a-very-long-name task-0123456789abcdefghijklmn",
            'if "-----BEGIN PRIVATE KEY-----" in text: raise UnsupportedPrivateKeyFormatError("-----END ")',
            'print("[REDACTED]")',
        ]
    )
    assert redactor().new_secrets(None, text.encode()) == []
    assert redactor().redact(text) == text
    assert not holds_marker(text)


LAYOUTS = [
    lambda key: key,
    lambda key: textwrap.indent(key, " " * 8),
    lambda key: key.replace("\n", "\r\n"),
    json.dumps,
    lambda key: "".join(f'    "{line}\\n"\n' for line in key.splitlines()),
    lambda key: "".join(f"tests/fixtures/keys.py:{n}: {line}\n" for n, line in enumerate(key.splitlines())),
    lambda key: key[:400],
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_key_fixture_may_move_and_be_laid_out_anew_but_another_key_is_new(layout):
    guard = redactor(visible=textwrap.indent(pem(1), "    "))
    assert guard.new_secrets(None, layout(pem(1)).encode()) == []
    assert guard.redact(layout(pem(1))) == layout(pem(1))
    assert len(guard.new_secrets(layout(pem(1)).encode(), layout(pem(2)).encode())) == 1
    assert not any(line[:16] in guard.redact(layout(pem(2))) for line in pem(2).splitlines()[1:-1])


def test_a_rewrapped_key_fixture_is_not_new():
    for width in (48, 70, 76, 4000):
        assert redactor(visible=pem(1)).new_secrets(None, pem(1, width).encode()) == []


def test_credentials_are_redacted_even_when_visible_but_stand_in_keys_are_not():
    guard = redactor(["k3y-of-mine", "k3y-of-mine-too", "test", "x", ""], visible="k3y-of-mine")
    marker = "[REDACTED by oxherd: configured credential]"
    assert guard.redact("pytest -x \udce9 Ak3y-of-mine-tooB") == f"pytest -x \udce9 A{marker}B"
    assert redactor(["k3y-of-mine"]).new_secrets(b"", b"k3y-of-mine") == ["configured credential on line 1"]


@pytest.mark.parametrize(
    ("hidden", "values"),
    [
        ("export DB_PASSWORD='p@ss w0rd!' # prod\r\nPIN_SECRET=zebra\r\n", ["p@ss w0rd!", "zebra"]),
        ("\ufeffINTERNAL=canary-value-7 # note", ["canary-value-7"]),
        ("DATABASE_URL=postgres://app:hunter2@db.internal/app", ["hunter2"]),
        ('{"db": {"password": "a\\"b-c", "host": "db7.corp.example"}}', ['a"b-c', "db7.corp.example"]),
        ("db:\n  password: swordfish\n  hosts:\n    - db7.corp.example\n", ["swordfish", "db7.corp.example"]),
        ("<db><password>swordfish</password></db>", ["swordfish"]),
        (
            "name,mail,card\nAda Lovelace,ada@corp.example,4111111111111111",
            ["Ada Lovelace", "ada@corp.example"],
        ),
        ("姓名,城市\n张三丰,北京", ["张三丰"]),
        ("PLANTED-CANARY\n", ["PLANTED-CANARY"]),
        (pem(3), pem(3).splitlines()[1:-1]),
        (json.dumps({"private_key": pem(3)}), pem(3).splitlines()[1:-1]),
    ],
)
def test_values_of_denied_files_are_redacted_wherever_they_are_printed(hidden, values):
    guard = redactor(hidden=[hidden])
    for value in values:
        assert guard.redact(f"got {value}.") == "got [REDACTED by oxherd: value from a denied file]."
        assert value not in guard.redact(repr(f"line\n{value}"))


def test_trivial_and_visible_values_of_denied_files_are_left_alone():
    hidden = (
        "DEBUG=true\nWORKERS=1\nPORT=8080\nENV=production\nHOST=127.0.0.1\nUSE_TOKEN=false\nPASSWORD=port\n"
    )
    guard = redactor(hidden=[hidden + "APP=billing-service\nTOKEN_TTL=3600"], visible="name: billing-service")
    text = "import billing-service: 1 passed, true, false, 8080, 3600, production, 127.0.0.1, DEBUG, PASSWORD"
    assert guard.redact(text) == text


def test_a_huge_denied_file_does_not_crowd_out_a_small_one():
    guard = redactor(hidden=[" " * 3_000_000, "PASSWORD=swordfish"])
    assert holds_marker(guard.redact("swordfish"))


def test_only_a_denied_files_secrets_are_refused_in_an_edit():
    guard = redactor(hidden=["DB_PASSWORD=hunter2-x9\nTIME_ZONE=Asia/Shanghai\nPASSWORD=postgres\n"])
    assert guard.new_secrets(b"", b"Asia/Shanghai postgres\nhunter2-x9") == [
        "value from a denied file on line 2"
    ]


def test_personal_data_is_redacted_only_on_request():
    personal = [
        "ada@corp.example",
        "13812345678",
        "+44 20 7946 0958",
        "11010519491231002X",
        "4111 1111 1111 1111",
    ]
    plain = "git@github.com @pytest.mark.skip lodash@4.17.21 1767225600000 4111111111111112 0.13912345678"
    text = f"{'，'.join(personal)} {plain}"
    assert redactor().redact(text) == text
    redacted = redactor(personal_data=True).redact(text)
    assert redacted.count("[REDACTED") == 5 and redacted.endswith(plain)
    assert not any(value in redacted for value in personal)


def test_searches_of_the_repository_are_bounded_and_remembered():
    asked, rows = [], "\n".join(f"customer-{number}@corp.example" for number in range(3000))
    guard = Redactor([], [rows.encode()], lambda value: asked.append(value))
    assert "corp.example" not in guard.redact(rows)
    assert len(asked) == len(set(asked)) == 500


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(), st.text(), st.binary())
def test_a_credential_never_survives(before, after, hidden):
    guard = Redactor(["k3y-of-mine"], [hidden], lambda _: False, personal_data=True)
    assert "k3y-of-mine" not in guard.redact(f"{before}k3y-of-mine{after}")


def test_the_default_deny_list_spares_examples_and_fixtures():
    denied = [
        ".env",
        "api/.ENV.production",
        "prod.env",
        "tests/.env",
        "deploy/tls.key",
        "ops/id_rsa",
        "a.pem",
    ]
    shown = [".env.example", "api/.env.local.sample", "tests/tls.key", "pkg/testdata/a/b.pem", "id_rsa.pub"]
    shown += ["src/env.py", "keys.py", ".env/lib/python3.11/os.py", "certifi/cacert.pem"]
    assert denied_globs([]).select(denied + shown) == denied


def test_exceptions_never_apply_to_the_users_patterns():
    paths = ["tests/prod/tls.key", ".env.example", "data/customers.csv"]
    globs = pickle.loads(pickle.dumps(denied_globs(["tests/prod/**", ".env.example", "customers.csv"])))
    assert globs.select([*paths, "tests/tls.key"]) == paths
    assert type(globs).__module__ == "core.globs"
    assert globs.patterns != denied_globs([]).patterns


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_secret_is_redacted_in_a_url_in_json_and_in_basic_authentication(user):
    password = "p@ss/w0rd+é9Xq7Lm2"
    redactor = Redactor([], [f"PASSWORD={password}\n".encode()], lambda _: False)
    basic = base64.b64encode(f"{user}:{password}".encode()).decode()
    for form in (quote(password, safe=""), json.dumps(password), basic):
        redacted = redactor.redact(f"sent {form} twice")
        assert holds_marker(redacted) and form[-14:-6] not in redacted


def test_a_secret_is_found_with_its_line_in_the_middle_of_a_large_file():
    lines = [f"row number {number}\n" for number in range(40_000)]
    before = "".join(lines).encode()
    redactor = Redactor(["key-0123456789"], [], lambda _: False)
    for line in (0, 3_900, 20_000, 40_000):
        after = "".join([*lines[:line], "key-0123456789\n", *lines[line:]]).encode()
        assert redactor.new_secrets(before, after) == [f"configured credential on line {line + 1}"]
