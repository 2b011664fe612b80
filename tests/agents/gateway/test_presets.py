import datetime as dt
import tomllib
from importlib.resources import files

import pytest
from pydantic import ValidationError

from agents.gateway.presets import credentials, fallbacks, model_named, require_keys, resolve_models
from agents.gateway.spec import ModelSpec, Price
from core.errors import UsageError

LOCAL = "http://127.0.0.1:1/v1"
QINIU = {"QINIU_API_KEY": "qiniu-key"}


def table(model_id, **fields):
    return ModelSpec(**{"base_url": LOCAL, "id": model_id} | fields)


@pytest.mark.parametrize(
    ("environ", "protocol", "host", "currency"),
    [
        (QINIU | {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": LOCAL}, "openai", "api.qnaigc.com", "CNY"),
        ({"ANTHROPIC_API_KEY": "k", "ANTHROPIC_AUTH_TOKEN": "t"}, "anthropic", "api.anthropic.com", "USD"),
        ({"ANTHROPIC_AUTH_TOKEN": "t", "ANTHROPIC_BASE_URL": LOCAL}, "anthropic", "127.0.0.1", None),
        (
            {"ANTHROPIC_AUTH_TOKEN": "t", "ANTHROPIC_BASE_URL": "https://api.qnaigc.com"},
            "anthropic",
            "api.qnaigc.com",
            "CNY",
        ),
        ({"OPENAI_API_KEY": "k", "QINIU_API_KEY": " "}, "openai-responses", "api.openai.com", "USD"),
        ({"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": LOCAL}, "openai", "127.0.0.1", None),
        *(
            ({"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": f"https://{host}/v1"}, protocol, host, None)
            for host, protocol in {
                "eu.api.openai.com": "openai-responses",
                "shop.openai.azure.com": "openai-responses",
                "shop.cognitiveservices.azure.com": "openai-responses",
                "api.openai.com.example": "openai",
            }.items()
        ),
    ],
)
def test_a_key_in_the_environment_is_enough(environ, protocol, host, currency):
    models = resolve_models({}, environ)
    assert models["daily"].id != models["reasoning"].id
    for spec in models.values():
        assert (spec.protocol, spec.host, spec.price and spec.price.currency) == (protocol, host, currency)
        assert spec.api_key_env == next(iter(environ))


@pytest.mark.parametrize(
    ("configured", "environ", "advice"),
    [
        ({}, {}, "Set QINIU_API_KEY"),
        ({}, {"ANTHROPIC_AUTH_TOKEN": "t"}, "Set ANTHROPIC_BASE_URL"),
        ({}, {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "localhost:1"}, "OPENAI_BASE_URL: must be an http"),
        (
            {"dayly": table("a", api_key_env="OPENAI_API_KEY")},
            {"OPENAI_API_KEY": "k"},
            r"no \[models.daily\]",
        ),
    ],
)
def test_without_a_usable_model_the_error_says_what_to_set(configured, environ, advice):
    with pytest.raises(UsageError, match=advice):
        resolve_models(configured, environ)


@pytest.mark.parametrize(
    ("variables", "ids"),
    [
        ({"DEFAULT_SONNET_MODEL": "small", "DEFAULT_OPUS_MODEL": "big[1m]"}, ["small", "big"]),
        ({"DEFAULT_OPUS_MODEL": "big"}, ["claude-sonnet-5-6", "big"]),
        ({"DEFAULT_OPUS_MODEL": "big", "MODEL": "mine"}, ["mine", "mine"]),
        ({"DEFAULT_HAIKU_MODEL": "tiny", "MODEL": "haiku"}, ["tiny", "tiny"]),
    ],
)
def test_the_variables_that_a_gateways_set_up_tool_writes_name_the_models(variables, ids):
    given = {"AUTH_TOKEN": "t", "BASE_URL": LOCAL} | variables
    models = resolve_models({}, {f"ANTHROPIC_{name}": value for name, value in given.items()})
    assert [models["daily"].id, models["reasoning"].id] == ids


@pytest.mark.parametrize("tier", ["daily", "reasoning"])
def test_one_configured_tier_stands_in_for_the_other(tier):
    models = resolve_models({tier: table("mine")}, QINIU)
    assert models["daily"] == models["reasoning"] == table("mine")


def test_a_bare_preset_brings_both_of_its_models_and_their_fallbacks():
    models = resolve_models({"daily": ModelSpec(preset="qiniu", max_output=99)}, {})
    assert (models["daily"].id, models["daily"].max_output) == ("deepseek/deepseek-v4.1-flash", 99)
    assert (models["reasoning"].id, models["reasoning"].price.output) == ("z-ai/glm-5.2", 28)
    (spare,) = fallbacks(models, models["daily"])
    assert (spare.id, spare.api_key_env) == ("deepseek/deepseek-v4-flash", "QINIU_API_KEY")
    assert (models["daily"].price.ceiling(), spare.price.ceiling()) == ((2, 8), (1, 2))


def test_a_presets_key_does_not_follow_it_to_another_address():
    assert ModelSpec(preset="openai", base_url=LOCAL).api_key_env is None
    assert ModelSpec(preset="openai", base_url="http://api.openai.com/v1").api_key_env is None


def test_a_model_is_found_by_table_or_id_or_else_on_the_daily_endpoint():
    price = {"currency": "usd", "input": 1, "output": 1}
    configured = {"daily": table("a", price=price, api_key_env="A"), "big": table("b", api_key_env="B")}
    models = resolve_models(configured, {})
    assert model_named(models, "big") is model_named(models, "b") is models["big"]
    assert model_named(models, "z-ai/glm-5.2") == table("z-ai/glm-5.2", api_key_env="A")
    assert model_named(resolve_models({}, QINIU), "deepseek/deepseek-v4.1-flash").price.date


def test_fallbacks_follow_tables_and_stop_at_a_cycle():
    other = table("b", base_url="http://127.0.0.1:2", api_key_env="B", fallback="daily")
    models = resolve_models({"daily": table("a", fallback="other"), "other": other}, {})
    assert fallbacks(models, models["daily"]) == [other]


def test_keys_are_required_by_name_and_collected_for_redaction():
    models = {"daily": table("a", api_key_env="A"), "local": table("b")}
    require_keys(models.values(), {"A": "one\n"})
    for environ in ({}, {"A": ""}, {"A": "two\nlines"}, {"A": "密钥"}):
        with pytest.raises(UsageError, match=r"^A "):
            require_keys(models.values(), environ)
    assert credentials(models, {"A": "one\n", "OPENAI_API_KEY": "unused", "PATH": "/bin"}) == {
        "one",
        "unused",
    }


@pytest.mark.parametrize(
    "fields",
    [
        {"base_url": "ftp://127.0.0.1"},
        {"base_url": "http://user:hunter2@127.0.0.1"},
        {"base_url": "http://127.0.0.1:port"},
        {"api_key_env": "sk-hunter2"},
        {"id": " "},
        {"protocol": "gemini"},
        {"preset": ["qiniu"]},
        {"max_output": 0},
        {"context": True},
        {"extra_body": {"max_tokens": 9}},
        {"extra_body": {"when": dt.date(2026, 1, 1)}},
        {"price": {"currency": "CNY", "input": -1, "output": 1}},
        {"price": {"currency": "CNY", "input": float("nan"), "output": 1}},
        {"api_key": "hunter2"},
    ],
)
def test_a_bad_table_is_refused_without_quoting_secrets(fields):
    with pytest.raises(ValidationError) as refused:
        table("a", **fields)
    assert "hunter2" not in str(refused.value)


def test_every_listed_model_has_a_dated_price():
    catalogue = tomllib.loads((files("agents.gateway") / "catalogue.toml").read_text())
    for provider in catalogue.values():
        assert {provider["daily"], provider["reasoning"]} <= provider["models"].keys()
        assert all(table(name, **known).price.date for name, known in provider["models"].items())


@pytest.mark.parametrize(
    ("moment", "cost"),
    [("01-04T08:59", 4), ("01-04T09:00", 8), ("01-04T12:00", 4), ("01-08T17:59", 8), ("01-09T10:00", 4)],
)
def test_peak_hours_are_those_of_the_providers_working_week(moment, cost):
    price = model_named(resolve_models({}, QINIU), "deepseek/deepseek-v4.1-flash").price
    at = dt.datetime.fromisoformat(f"2027-{moment}+08:00")
    assert price.cost(0, 0, 0, 1_000_000, at) == price.cost(0, 0, 0, 1_000_000, at.timestamp()) == cost


def test_a_window_may_run_past_midnight():
    night = {"start": "22:00", "end": "06:00", "days": ["fri"], "input": 1, "output": 1}
    price = Price(currency="USD", input=2, output=2, windows=[night])
    moments = ("08T05:00", "08T21:59", "08T22:00", "09T05:59", "09T06:00", "09T23:00")
    costs = [price.cost(10**6, 0, 0, 0, dt.datetime.fromisoformat(f"2027-01-{m}Z")) for m in moments]
    assert costs == [2, 2, 1, 1, 2, 2]


def test_long_prompts_and_cache_writes_raise_the_price_and_its_ceiling():
    long = {"above": 1000, "input": 2, "cache_write": 3, "output": 9}
    price = Price(currency="USD", input=1, output=5, long_prompt=long)
    assert price.cost(1000, 400, 0, 0) == 0.001
    assert price.cost(2000, 0, 1000, 0) == 0.005
    assert price.ceiling() == (3, 9)
