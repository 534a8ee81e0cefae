import html
import json
from urllib.parse import quote

import pytest

from seatrial import Finding, Report, Server, Severity
from seatrial._core.json_values import pointer
from seatrial._core.secrets import Secrets
from seatrial._core.text import quote_bytes, shorten, visible
from seatrial._transport.server import secrets_of


def secrets_with(setting):
    """`NAME=value` is a variable, `Name: value` a header, and a list a command line."""
    if isinstance(setting, list):
        return secrets_of(Server(command="server", args=setting))
    name, _, value = setting.partition("=")
    if ": " in name:
        return secrets_of(Server(url="http://localhost/mcp", headers=dict([setting.split(": ", 1)])))
    return secrets_of(Server(command="server", env={name: value}))


@pytest.mark.parametrize(
    ("setting", "secret"),
    [
        ("DATABASE_URL=postgresql://app:fake&word@localhost/db", "fake&word"),
        ("DATABASE_URL=postgresql://app:fa/ke#w?o@rd@localhost/db?sslmode=require", "fa/ke#w?o@rd"),
        ("DATABASE_URL=postgresql://app:12/Fake-word@localhost/db", "12/Fake-word"),
        ("DB=mongodb://a:Fake-one@h1:1,h2:2/db,amqp://b:Fake-two@localhost/x", "Fake-two"),
        ("DB=redis://:Fake-word@localhost:6379/0", "Fake-word"),
        ("DB=sqlserver://localhost:1433;user=sa;password=Fake-word;encrypt=true", "Fake-word"),
        ("DB=Driver={ODBC Driver 18};Uid=sa;Pwd={Fake;wo}}rd};Encrypt=yes", "Fake;wo}rd"),
        ("DB=Password=Fake word;User ID=sa", "Fake word"),
        ("DB=Server=db; User ID=sa; Password = Fake&a=word; Database=main", "Fake&a=word"),
        ("DB=host=db password=Fake-word dbname=main", "Fake-word"),
        (r"DB=host=db password='Fake \'word' dbname=main", "Fake 'word"),
        ("DB=localhost:6379,password=Fake-word,ssl=True", "Fake-word"),
        ("DB=app:Fake-word@tcp(localhost:3306)/db", "Fake-word"),
        ("DB=jdbc:oracle:thin:scott/Fake-word@//localhost:1521/x", "Fake-word"),
        ("DB=jdbc:db2://localhost:50000/db:password=Fake-word;", "Fake-word"),
        ("DB=jdbc:mysql://localhost/db?user=a&password=Fake%26word&x=1", "Fake&word"),
        ("BUS=Endpoint=sb://localhost/;SharedAccessKeyName=root;SharedAccessKey=Fake-word", "Fake-word"),
        ("BLOBS=AccountName=a;AccountKey=abCD+ef/12gh==;EndpointSuffix=localhost", "abCD+ef/12gh=="),
        ('SETTINGS={"url": "http://localhost", "apiKey": "Fake-word"}', "Fake-word"),
        (r'SETTINGS={"db": [{"password": "Fake\"w\u00f6rd"}]}', 'Fake"w\xf6rd'),
        ('SETTINGS={"pin": 111122223333}', "111122223333"),
        ('SETTINGS=[{"name": "API_KEY", "value": "Fake-word"}]', "Fake-word"),
        ("SETTINGS={'url': 'http://localhost', 'apiKey': 'Fake-word'}", "Fake-word"),
        ('TOKENS={"Fake-word": "admin"}', "Fake-word"),
        ("MYSQL_PWD=Fake-word", "Fake-word"),
        ("STRIPE_KEY=Fake-word", "Fake-word"),
        ("API_KEYS=Fake-one,Fake-two", "Fake-two"),
        ("API_KEYS=alice:Fake-one bob:Fake-two", "Fake-one"),
        ("BASIC_AUTH=admin:Fake-word", "Fake-word"),
        ("JAVA_OPTS=-Xmx1g -Ddb.password=Fake-word -Dx=y", "Fake-word"),
        ("OTLP_HEADERS=team=search,api-key=Fake-word", "Fake-word"),
        ("Cookie: theme=dark; session=Fake-word", "Fake-word"),
        (["--user", "admin:Fake-word"], "Fake-word"),
        (["--password", "-Fake1word"], "-Fake1word"),
        (["-c", "exec server --password 'Fake word' --port 1"], "Fake word"),
        (["-c", "server --header 'Authorization: Bearer Fake-word' --port 1"], "Fake-word"),
    ],
)
def test_the_secret_part_of_a_setting_is_certain_and_masked_in_the_contract(setting, secret):
    secrets = secrets_with(setting)

    assert secret in secrets.certain
    assert secrets.mask_contract({secret: f"Uses {secret} here"}) == {"***": "Uses *** here"}


@pytest.mark.parametrize(
    ("setting", "word"),
    [
        ("PARTITION_KEY=customer_id", "customer_id"),
        ("GROUPING_KEY=customerId", "customerId"),
        ("SORT_KEY=pk_order_date", "pk_order_date"),
        ("ISSUE_KEY=PROJ-12345", "PROJ-12345"),
        ("MAX_TOKENS=1000000", 1_000_000),
        ("TOKEN_TTL=8640000", 8_640_000),
        ("JWT_ALGORITHM=HS256", "HS256"),
        ("AUTH=oauth2", "oauth2"),
        ("AUTH_HEADER=X-Api-Key", "X-Api-Key"),
        ("DEFAULT=Meta-Llama-3.1-405B-Instruct-FP8", "Meta-Llama-3.1-405B-Instruct-FP8"),
        ("ALLOW=list_secrets,searchRepositoriesByOwnerName", "list_secrets searchRepositoriesByOwnerName"),
        ("PROJECT_ID=123e4567-e89b-12d3-a456-426614174000", "123e4567-e89b-12d3-a456-426614174000"),
        ("GOOGLE_APPLICATION_CREDENTIALS=/etc/keys/app.json", "/etc/keys/app.json"),
        ("DB=postgres://app_user@localhost/customer_db?application_name=my_service", "app_user customer_db my_service"),
        ("DB=Password=Fake word;Initial Catalog=customer_db", "Fake customer_db"),
        ("API=https://localhost:8080/@scope/name?email=a@b.invalid", "8080/@scope/name?email=a"),
        ("PASSWORD=Admin", "Administrator"),
        ("X-MCP-Toolsets: pull_requests", "list_pull_requests"),
        ("X-Features: secret_protection", "secret_protection"),
        (["--model", "gpt-4o-2024-08-06"], "gpt-4o-2024-08-06"),
        (["claude-3-5-sonnet-20241022"], "claude-3-5-sonnet-20241022"),
        (["run", "registry.invalid/get-token:v1.2.3", "npm:server@latest"], "v1.2.3 server"),
    ],
)
def test_an_ordinary_setting_changes_neither_the_contract_nor_a_finding(setting, word):
    secrets = secrets_with(setting)
    found = Finding(
        id=f"input.removed:{word}",
        rule="input.removed",
        severity=Severity.BREAKING,
        message=f"{word} is gone",
        name=str(word),
        witness={str(word): word},
    )

    assert secrets.mask_contract({str(word): [word]}) == {str(word): [word]}
    assert secrets.mask_report(Report(findings=(found,))).findings == (found,)
    assert str(word) not in secrets.certain


def test_a_doubtful_value_is_masked_in_logs_only_also_after_it_is_passed_on():
    secrets = Secrets([*secrets_with("X-Team: blue_whales").values])

    assert (secrets.mask("for blue_whales"), secrets.mask_contract("for blue_whales")) == ("for ***", "for blue_whales")
    assert Secrets([*secrets.values, "blue_whales"]).certain == {"blue_whales"}


def test_a_secret_is_masked_as_a_number_even_when_javascript_rounds_it():
    secrets = Secrets(["1111222233334444", "11112222333344445555"])
    numbers = [1111222233334444, 1111222233334444.0, 11112222333344446000, 1111, True, 10**400]

    assert secrets.mask_contract(numbers) == ["***", "***", "***", 1111, True, 10**400]


ODD = "Fake/wo~rd+'he\"re\\ \xe9\u200b<&>\tend9"
SPELLINGS = [
    str,
    visible,
    lambda text: repr(text)[1:-1],
    lambda text: ascii(text)[1:-1],
    lambda text: repr(text.encode())[2:-1],
    lambda text: quote_bytes(json.dumps(text).encode())[1:-1],
    lambda text: pointer([text])[1:],
    lambda text: quote(pointer([text])[1:]),
    lambda text: " ".join(text.split()),
    html.escape,
]


@pytest.mark.parametrize("spell", SPELLINGS)
def test_a_secret_is_masked_in_every_spelling_and_wherever_it_is_cut(spell):
    secrets, text = Secrets([ODD]), spell(ODD)

    assert secrets.mask(f"({text})") == "(***)"
    assert {secrets.mask(f"({text[:cut]}...)")[:4] for cut in range(4, len(text))} == {"(***"}
    assert [cut for cut in range(4, len(text)) if "Fake" in secrets.mask(f"({text[:cut]}...)")] == []
    assert [cut for cut in range(len(text) - 4) if "end9" in secrets.mask(f"(...{text[cut:]})")] == []


def test_a_long_secret_that_was_shortened_leaves_nothing():
    secret = "eyJ" + "aB3-x" * 400

    assert Secrets([secret]).mask(shorten(f"got {secret}", 300)) == "got ***..."
    assert Secrets([secret]).mask(f"...{secret[100:200]}...") == "...***..."


def test_the_start_of_a_token_in_a_description_is_no_secret():
    assert Secrets(["ghp_abcdefghijklmnop"]).mask_contract("Looks like ghp_...") == "Looks like ghp_..."
