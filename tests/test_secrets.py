"""Knowing a secret, hiding it and turning it back, with no process. Every value here is made up."""

import base64
import json
import os
import quopri
import random
import re
import time
from urllib.parse import quote, quote_plus

import pytest

from crewtui.launch.format_1_secrets import Format1Secrets
from crewtui.launch.incoming import Incoming
from crewtui.launch.streamed_secrets import Trickle
from crewtui.sealing import Seal
from crewtui.system import Inlet
from crewtui.wire.protocol import encode
from crewtui.wire.secrets import Secrets, is_credential, with_bare_marks
from crewtui.wire.secrets.config_files import is_settings_file, secrets_in_file
from crewtui.wire.secrets.hiding import Hidden
from crewtui.wire.secrets.marks import same_but_for_hiding

from .support.systems import WINDOWS, is_private

LONG_KEY = "Zq7" + "m4Xw9Lp2Vt8Rb5Nc1Hd6Jf3Kg0" * 3
PRIVATE_KEY = (
    f"-----BEGIN RSA PRIVATE KEY-----\n{'MadeUp0+' * 8}\n{'MadeUp1/' * 8}\nMadeUp==\n-----END RSA PRIVATE KEY-----"
)


def round_trip(secrets, data):
    return json.loads(secrets.restore(json.dumps(secrets.scrub(data))))


def bare(secrets, data):
    return json.loads(with_bare_marks(json.dumps(secrets.scrub(data))))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PASS", "Made3r"),
        ("SMTP_PWD", "open-sesame"),
        ("PGPASSWORD", "48151623"),
        ("GITHUB_PAT", "madeup12"),
        ("apiKey", "MadeUpLetters"),
        ("OPENAI_API_KEY_PROD", "madeup-77"),
        ("STRIPE_KEY_LIVE", "madeup123"),
        ("S3_SECRET_ACCESS_KEY", "/MadeUp8815abcdefghijklmnopqrstuvwxyz01"),
        ("SMTP_PASSWORD", "abcd efgh ijkl mnop"),
    ],
)
def test_a_credential_is_hidden_wherever_it_appears(name, value):
    assert bare(Secrets({name: value}), f"saw {value} there") == "saw [redacted] there"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PWD", "/some/folder"),
        ("OLDPWD", "/x9f/Qz81kkd"),
        ("MAX_TOKENS", "128417"),
        ("JIRA_PROJECT_KEY", "SHOP2X"),
        ("AUTH_EMAIL", "bob@shop.invalid"),
        ("API_KEY_HEADER", "X-API-Key"),
        ("TOKEN_LIMIT", "100000"),
        ("S3_KEY", "reports/2026-q3.csv"),
        ("SORT_KEY", "published_date"),
        ("CACHE_KEY", "9f86d081884c7d65"),
        ("FIRST_PASS_LLM", "claude-3-5-sonnet-20241022"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("OPENAI_API_KEY", "not-needed"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/keys/shop-8f3a2b.json"),
        ("TOKEN_URL", "https://login.invalid/oauth/token"),
        ("key_points", "GPT-4o against x86-64"),
        ("DB_PASSWORD", "a1b2c"),
    ],
)
def test_a_setting_that_is_no_secret_stays_visible(name, value):
    assert Secrets({name: value}).scrub(f"saw {value} there") == f"saw {value} there"


@pytest.mark.parametrize(
    ("path", "shown"), [("T0/MadeUp8812xyz", "hooks.invalid/T0/[redacted]"), ("made-up-words", "[redacted]")]
)
def test_a_webhook_is_hidden_with_or_without_its_scheme(path, shown):
    secrets = Secrets({"SLACK_WEBHOOK_URL": f"https://hooks.invalid/{path}"})
    assert bare(secrets, f"POST hooks.invalid/{path}") == f"POST {shown}"


def test_a_parameter_that_shapes_the_answer_is_no_credential():
    asked = {"key": "title", "page_token": "CiAKGjBpNDd2", "Idempotency-Key": "9f86d081884c", "max_tokens": "512"}
    assert not [name for name, value in asked.items() if is_credential(name, value)]
    assert is_credential("key", "AIzaMadeUp81734xk") and is_credential("Authorization", "Bearer x")


def test_a_secret_is_found_in_each_encoding_and_comes_back_in_it():
    value = 'Made+Up/"9é 26\\=='
    secrets, data = Secrets({"MAPS_PASSWORD": value}), value.encode()
    once = json.dumps(value)
    texts = [quote(value), quote(value, safe=""), quote_plus(value), once, json.dumps(once), repr(value), repr(once)]
    for before in (b"", b"u:", b"app:"):
        texts += [base64.b64encode(before + data + b"!").decode(), base64.urlsafe_b64encode(before + data).decode()]
    for text in texts:
        assert len(bare(secrets, text).replace("[redacted]", "")) <= 10, text
        assert round_trip(secrets, text) == text


@pytest.mark.parametrize(
    "text",
    [
        "postgres://app:<Made@Up7>@db.invalid/app",
        "redis://:<x1>@cache",
        "https://<MadeUp0123456789abcdefgh>@git.invalid/x",
        "{'Authorization': 'Bearer <MadeUp3259>'}",
        "authorization: Basic <TWFkZTpVcA==>",
        '{\\"api_key\\": \\"<MadeUp81>\\"}',
        "Set-Cookie: sid=<MadeUp7f3a>; Path=/account; theme=dark-mode",
        "GET /v1?q=x&access_token=<MadeUp5531>&page_token=CiAKGjBpNDd2",
        "deploy --token <MadeUp6582> --name build42x",
        "line\\n<sk-proj-MadeUp7704abcdefghijkl>.",
        f"<ghp_{'MadeUp66' * 4}> <AKIAMADEUP0123456789> <xoxb-1234567890-MadeUp1>",
        "<eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.MadeUp>",
    ],
)
def test_a_secret_is_found_by_its_shape(text):
    secrets, real = Secrets({}), re.sub("[<>]", "", text)
    assert bare(secrets, real) == re.sub("<.*?>", "[redacted]", text)
    assert round_trip(secrets, real) == real


@pytest.mark.parametrize(
    "text",
    [
        "postgres://user:password@localhost and mysql://u:${DB_PASS}@h and http://host:8080/a@b",
        "password = os.getenv('DB_PASSWORD'); token = get_token2(); self.api_key = settings.api_key",
        "Authorization: Bearer YOUR_API_KEY. The bearer instrument needs authorization: required.",
        "Set-Cookie: sid=crewtuiissued0123456789abcdef; Path=/",
        "a task-specific-risk-assessment-2026 with sk-learn-compatible-estimators",
        '{"key": "A1B2C3D4E5F6G7H8", "prompt_tokens": 1234567, "next_token": "CiAKGjBpNDd2"}',
    ],
)
def test_text_that_only_speaks_of_secrets_is_left(text):
    assert Secrets({}).scrub(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "curl -s -u bob:{} https://shop.invalid",
        "mysqldump -uroot -p{} shop",
        "sshpass -p {} ssh shop.invalid",
        "CREATE USER bob WITH PASSWORD '{}'",
        "<password>{}</password>",
        "https://shop.invalid/file?sv=2020&sig={}",
    ],
)
def test_a_password_is_found_in_a_command_but_not_in_its_manual(text):
    assert bare(Secrets({}), text.format("MadeUp1717abcdefghijklmn")) == text.format("[redacted]")
    assert all(bare(Secrets({}), text.format(word)) == text.format(word) for word in ("password", "$PASS_1"))


def test_the_password_of_a_connection_string_is_not_taken_for_the_shells_folder():
    assert bare(Secrets({}), "UID=app;PWD=MadeUp77x;\nPWD=/srv2/x9f") == "UID=app;PWD=[redacted];\nPWD=/srv2/x9f"


@pytest.mark.parametrize("encode", [base64.encodebytes, quopri.encodestring])
@pytest.mark.parametrize("show", [bytes.decode, repr, lambda data: data.decode().replace("\n", "\r\n")])
def test_a_secret_is_found_across_the_folded_lines_of_a_mail(encode, show):
    secrets = Secrets({"CRM_TOKEN": (secret := "MadeUp2222abcdefghijklmnopqrstuv")})
    text = show(encode(f"{'x' * 50}{secret}{'y' * 100}".encode()))
    before, after = bare(secrets, text).split("[redacted]")
    assert len(before) >= 50 and len(after) >= 100 and len(before + after) < len(text) - len(secret)
    assert round_trip(secrets, text) == text


def test_a_secret_that_is_a_json_number_is_hidden_and_comes_back_as_one():
    secrets, data = Secrets({"DB_PASSWORD": "123456"}), {"pin": 84736251, "pass": 123456, "offset": 123456}
    secrets.learn({"password": 84736251, "customer": 84736252})
    assert bare(secrets, data) == {"pin": "[redacted]", "pass": "[redacted]", "offset": 123456}
    assert round_trip(secrets, [data, "84736251", 84736252]) == [data, "84736251", 84736252]


def test_a_password_that_is_a_word_is_hidden_only_where_it_is_named():
    secrets, argv = Secrets({}), ["--password", "swordfish", "--dish", "swordfish", "--token=MadeUp6582"]
    secrets.learn(argv)
    assert bare(secrets, argv) == ["--password", "[redacted]", "--dish", "swordfish", "--token=[redacted]"]
    assert bare(secrets, "MadeUp6582") == "[redacted]"


def test_a_header_gives_up_each_secret_in_it():
    secrets = Secrets({})
    for header in ("Basic " + base64.b64encode(b"app:MadeUp1").decode(), "lang=german; sid=MadeUp22", "Bearer ollama"):
        secrets.add(header)
    assert bare(secrets, "MadeUp1 MadeUp22 german ollama") == "[redacted] [redacted] german ollama"


def test_a_text_that_was_clean_is_looked_at_again_for_a_new_secret():
    secrets = Secrets({})
    assert secrets.scrub("got MadeUp81") == "got MadeUp81"
    secrets.add("MadeUp81")
    assert bare(secrets, "got MadeUp81") == "got [redacted]"


def test_hiding_and_turning_back_changes_nothing():
    chance = random.Random(12)
    bits = [
        '"',
        "\\",
        "n",
        "u00e9",
        "é",
        "İ",
        "\ud83d",
        "😀",
        "\n",
        '","',
        "481516",
        "ab",
        " ",
        "/",
        "%",
        "]",
        "[",
        "=",
    ]
    cues = ["password=", "Bearer ", "://u:", "@h", "sk-", "Cookie: a=", "x9Kq2", "redacted "]

    def text(parts, most):
        return "".join(chance.choices(parts, k=chance.randint(1, most)))

    for _ in range(300):
        values = [text(bits, 8) for _ in range(3)]
        secrets = Secrets({f"DB{number}_PASSWORD": value for number, value in enumerate(values)}, "salt")
        parts = [*bits, *cues, *values * 3, *(json.dumps(value)[1:-1] for value in values)]
        data = {"result": [text(parts, 12), 481516, {text(parts, 3): text(parts, 12)}], "token": text(parts, 4)}
        data = json.loads(json.dumps(data))
        hidden = secrets.scrub(data)
        assert json.loads(secrets.restore(json.dumps(hidden))) == data == round_trip(secrets, hidden)
        between_marks = with_bare_marks(hidden["result"][0]).split("[redacted]")
        assert not [
            value for value in values if len(value.strip()) > 12 and any(value in part for part in between_marks)
        ]


def test_a_mark_says_nothing_without_the_salt():
    marks = {Secrets({"DB_PASS": "Made3r2"}, salt).scrub("Made3r2") for salt in ("one", "other")}
    assert len(marks) == 2


@pytest.mark.parametrize(
    "unit", ["a", "sk-", "-eyJ", "://a:", "token=", "pass", "cookie: a=", "bearer ", "PRIVATE KEY-----\n", "key_", "@"]
)
def test_no_text_makes_the_search_slow(unit):
    secrets, text = Secrets({"A_TOKEN": LONG_KEY}), unit * (200_000 // len(unit))
    started = time.process_time()
    secrets.scrub(text + "@")
    assert time.process_time() - started < 1


@pytest.mark.parametrize("unit", ["line", "word"])
def test_a_secret_that_arrives_in_bits_is_hidden(unit):
    secrets, chance = Secrets({"A_TOKEN": LONG_KEY, "SMTP_PASS": "MadeUp efgh ijkl"}), random.Random(5)
    text = f"a {LONG_KEY} b\nAuthorization: Bearer MadeUp3259 c MadeUp efgh ijkl d\n{PRIVATE_KEY}\nthe end"
    for most in (1, 7, 50):
        trickle, shown, at = Trickle(secrets, unit), "", 0
        while at < len(text):
            shown += trickle.feed(text[at : (at := at + chance.randint(1, most))])
        shown += trickle.feed("", is_last=True)
        assert not re.search(r"MadeUp\w|m4Xw|efgh", shown) and shown.endswith("KEY-----\nthe end")


def test_a_key_is_hidden_in_a_line_too_long_to_hold_and_in_a_wrapped_one():
    secrets = Secrets({"A_TOKEN": LONG_KEY})
    trickle = Trickle(secrets, "line")
    shown = trickle.feed("." * 70_000 + LONG_KEY[:9]) + trickle.feed(f"{LONG_KEY[9:]}\n")
    assert with_bare_marks(shown) == "." * 70_000 + "[redacted]\n"
    assert secrets.scrub_for_good(f"│ {LONG_KEY[:45]} │\n│ {LONG_KEY[45:]} │") == "│ [redacted] │\n│ [redacted] │"


def test_the_log_can_learn_a_secret_before_its_message_is_taken():
    pipe, learnt = Inlet(), []
    incoming = Incoming(pipe, learnt.append)
    os.write(pipe.far_end, encode({"type": "resume"}) + encode({"type": "secret", "value": "MadeUp1"}) + b'{"cut')
    incoming.catch_up()
    assert learnt == ["MadeUp1"]
    os.close(pipe.far_end)
    assert [json.loads(line)["type"] for line in incoming.lines()] == ["resume", "secret"]


def test_format_1_is_given_a_request_as_it_hid_it_and_its_marks_turn_back():
    environment = {"SHOP_TOKEN": "tok-1234567890", "DB_PASS": "MadeUp4471x", "S3_KEY": "reports/2026-q3.csv"}
    secrets = Secrets(environment)
    old = Format1Secrets(environment, secrets, is_stored=lambda mark: False)
    old.add("MadeUpHeader99")
    text = " ".join([*environment.values(), "MadeUpHeader99"])
    hidden = old.identity({"name": "t", "request": {"arguments": text}, "info": {}})["request"]["arguments"]
    assert re.fullmatch(r"\[redacted \w{6}\] MadeUp4471x \[redacted \w{6}\] MadeUpHeader99", hidden)
    assert secrets.restore(hidden) == text


def test_results_of_two_formats_differ_only_where_neither_hides_anything():
    assert same_but_for_hiding("read [redacted] with MadeUp1", "read reports/q3.csv with [redacted]")
    assert not same_but_for_hiding("read [redacted] twice", "read reports/q3.csv once")


def test_only_the_same_user_and_journal_open_a_sealed_secret(project, monkeypatch, tmp_path):
    secret = Hidden("value", "MadeUp é\ud83d")
    [sealed] = Seal("salt").close([secret])
    assert list(Seal("salt").open([sealed, "zz", sealed[:-2], "", None])) == [secret]
    assert not list(Seal("other").open([sealed]))
    [key] = tmp_path.glob("*/crewtui/*")
    assert is_private(key.parent)
    data_folder = "WIN_PD_OVERRIDE_LOCAL_APPDATA" if WINDOWS else "XDG_DATA_HOME"
    monkeypatch.setenv(data_folder, str(tmp_path / "elsewhere"))
    assert not list(Seal("salt").open([sealed]))
    monkeypatch.setenv(data_folder, str(key))  # no folder can be made there
    assert not list(Seal("salt").close([secret]))


def test_the_secrets_of_a_settings_file_are_found(project):
    files = {
        "config.json": ('{"token": "MadeUp3259", "key": "A1B2C3D4", "model": "gpt-4o-2024"}', ["MadeUp3259"]),
        "prod.env": ("export STRIPE_KEY_LIVE='MadeUp77x'\nS3_KEY=reports/q3.csv", ["MadeUp77x"]),
        "token.txt": ("MadeUp4410\n", ["MadeUp4410"]),
        "agents.yaml": ("goal: Keep the secret: nobody may know\napi_key: ${OPENAI_API_KEY}", []),
    }
    for name, (text, expected) in files.items():
        assert is_settings_file(name) and secrets_in_file(str(project.write(name, text))) == expected
    assert not is_settings_file("prices.csv")
