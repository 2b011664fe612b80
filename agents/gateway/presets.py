"""From the user's tables, or a key in the environment, to the models that a run may call."""

import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agents.gateway.spec import ModelSpec
from core.errors import UsageError
from core.problems import explain

Models = Mapping[str, ModelSpec]
TIERS = ("daily", "reasoning")
KEY_VARIABLES = ("QINIU_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "OPENAI_API_KEY")
_NO_MODEL = (
    "No model is configured. Set QINIU_API_KEY, ANTHROPIC_AUTH_TOKEN with ANTHROPIC_BASE_URL, "
    "ANTHROPIC_API_KEY or OPENAI_API_KEY, or add [models.daily] to your config.toml "
    '(for a local server: preset = "local" and id = "the model\'s name").'
)


def resolve_models(configured: Models, environ: Mapping[str, str]) -> dict[str, ModelSpec]:
    """Every usable table by name. `daily` and `reasoning` are always among them."""
    models = {name: _completed(spec, name) for name, spec in configured.items()}
    for tier, other in (TIERS, TIERS[::-1]):
        if tier not in models and other in configured:
            # A bare preset brings its own model for each tier.
            models[tier] = models[other] if configured[other].id else _sibling(configured[other], "", tier)
    if "daily" not in models:
        preset = _from_environment(environ, configured)
        for tier in TIERS:
            named = preset.model_copy(update={"id": _id_in_environment(preset, tier, environ)})
            models[tier] = _completed(named, tier)
    return models


def model_named(models: Models, name: str) -> ModelSpec:
    """A table's name, a configured id, or else that id on the endpoint of `daily`."""
    if not name.strip():
        raise UsageError(f"The model's name is blank. Give a model id or one of: {', '.join(models)}.")
    if name in models:
        return models[name]
    return next((spec for spec in models.values() if spec.id == name), None) or _sibling(
        models["daily"], name
    )


def fallbacks(models: Models, spec: ModelSpec) -> list[ModelSpec]:
    """The models to try after `spec`, in order, each once."""
    chain = [spec]
    while spec.fallback:
        name = spec.fallback
        beside = (other for other in models.values() if (other.base_url, other.id) == (spec.base_url, name))
        spec = models.get(name) or next(beside, None) or _sibling(spec, name)
        if any((spec.base_url, spec.id) == (tried.base_url, tried.id) for tried in chain):
            break
        chain.append(spec)
    return chain[1:]


def credentials(models: Models, environ: Mapping[str, str]) -> set[str]:
    """The values to redact: the models' keys, and any other provider's key that is set."""
    names = {*KEY_VARIABLES, *(spec.api_key_env for spec in models.values() if spec.api_key_env)}
    return {environ.get(name, "").strip() for name in names} - {""}


def require_keys(specs: Iterable[ModelSpec], environ: Mapping[str, str]) -> None:
    for spec in specs:
        key_of(spec, environ)


def key_of(spec: ModelSpec, environ: Mapping[str, str]) -> str | None:
    if spec.api_key_env is None:
        return None
    key = environ.get(spec.api_key_env, "").strip()
    if not key:
        raise UsageError(f"{spec.api_key_env} is not set. Export it with the key for {spec.base_url}.")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{spec.api_key_env} holds a line break or a non-ASCII character. Export it again.")
    return key


@cache
def _catalogue() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text(encoding="utf-8"))


def _completed(spec: ModelSpec, name: str) -> ModelSpec:
    """Fills what the table leaves out from what is known of that model at that host."""
    hosted = next((provider for provider in _catalogue().values() if spec.host in provider["hosts"]), None)
    tier = name if name in TIERS else "daily"
    model_id = spec.id or (hosted or _catalogue()[spec.preset or ""])[tier]
    known = hosted["models"].get(model_id, {}) if hosted else {}
    return ModelSpec.model_validate(known | spec.model_dump(exclude_unset=True) | {"id": model_id})


def _sibling(spec: ModelSpec, model_id: str, tier: str = "daily") -> ModelSpec:
    """Another model at the same endpoint. Its price, limits and options are not those of `spec`."""
    endpoint = spec.model_dump(include={"preset", "protocol", "base_url", "api_key_env", "timeout"})
    return _completed(ModelSpec.model_validate(endpoint | {"id": model_id}), tier)


def _id_in_environment(preset: ModelSpec, tier: str, environ: Mapping[str, str]) -> str:
    """Blank when no variable names one."""
    model_id = environ.get(f"{preset.preset}_MODEL".upper(), "").strip()
    if preset.preset != "anthropic":
        return model_id
    # Gateways' set-up tools write these variables for Claude Code, with its aliases and its "[1m]" suffix.
    alias = model_id.removesuffix("[1m]")
    if alias in ("", "default", "opusplan"):
        alias = "sonnet" if tier == "daily" else "opus"
    if alias in ("haiku", "sonnet", "opus"):
        model_id = environ.get(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL", "").strip()
    return model_id.removesuffix("[1m]")


def _from_environment(environ: Mapping[str, str], configured: Models) -> ModelSpec:
    given = {name: value.strip() for name, value in environ.items() if value.strip()}
    # A variable that a table uses belongs to that table's endpoint.
    claimed = {spec.api_key_env for spec in configured.values()}
    usable = [name for name in KEY_VARIABLES if name in given and name not in claimed]
    if "ANTHROPIC_AUTH_TOKEN" in usable and "ANTHROPIC_BASE_URL" not in given:
        usable.remove("ANTHROPIC_AUTH_TOKEN")
        if not usable:
            raise UsageError("ANTHROPIC_AUTH_TOKEN is set, but not its gateway. Set ANTHROPIC_BASE_URL too.")
    if not usable and configured:
        raise UsageError(f"config.toml has [models.{next(iter(configured))}] but no [models.daily]. Add one.")
    if not usable:
        raise UsageError(_NO_MODEL)
    provider = usable[0].partition("_")[0]
    table = {"preset": provider.lower(), "api_key_env": usable[0]}
    if provider != "QINIU" and f"{provider}_BASE_URL" in given:
        table["base_url"] = given[f"{provider}_BASE_URL"]
    try:
        spec = ModelSpec.model_validate(table)
    except ValidationError as error:
        raise UsageError(f"{provider}_BASE_URL: {explain(error).removeprefix('base_url: ')}") from None
    if provider == "OPENAI" and not spec.is_at_openai:
        return spec.model_copy(update={"protocol": "openai"})  # few compatible servers speak Responses
    return spec
