"""One `[models.NAME]` table of the user's configuration, and its price."""

import datetime as dt
import json
import re
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

ProtocolName = Literal["openai", "anthropic", "openai-responses"]
PresetName = Literal["qiniu", "anthropic", "openai", "local"]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]

PRESET_ENDPOINTS: dict[str, tuple[ProtocolName, str, str | None]] = {
    "qiniu": ("openai", "https://api.qnaigc.com/v1", "QINIU_API_KEY"),
    "anthropic": ("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openai": ("openai-responses", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "local": ("openai", "http://127.0.0.1:11434/v1", None),
}
_OPENAI_DOMAINS = (
    ".api.openai.com",
    ".openai.azure.com",
    ".openai.azure.us",
    ".cognitiveservices.azure.com",
    ".services.ai.azure.com",
)
# Budgets and transcripts would be wrong if `extra_body` replaced one of these.
_OWN_FIELDS = {"model", "messages", "input", "system", "instructions", "tools", "stream", "n"}
_OUTPUT_CAPS = {"max_tokens", "max_completion_tokens", "max_output_tokens"}


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    # The address is never quoted back: it may hold a password.
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        or parts.port == 0
        or re.search(r"\s", url)
    ):
        raise ValueError("must be an http:// or https:// address, such as https://api.qnaigc.com/v1")
    if parts.username is not None or parts.query or parts.fragment or not url.isprintable():
        raise ValueError("must hold no user name, password, ? or #; a key goes in the api_key_env variable")
    return url.rstrip("/")


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("must be the name of an environment variable, not its value")
    return name


def _extra_fields(body: dict[str, Any]) -> dict[str, Any]:
    taken = sorted(body.keys() & _OUTPUT_CAPS)
    if taken:
        raise ValueError(f"cannot set {taken[0]}; use max_output")
    taken = sorted(body.keys() & _OWN_FIELDS)
    if taken:
        raise ValueError(f"cannot set {taken[0]}, which Oxherd fills in")
    try:
        json.dumps(body, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("must hold only JSON values: no date, inf or nan") from None
    return body


WebAddress = Annotated[str, AfterValidator(_web_address)]
VariableName = Annotated[str, AfterValidator(_variable_name)]
Seconds = Annotated[float, Field(gt=0, le=86_400, strict=True)]
PerMillion = Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)]
Tokens = Annotated[int, Field(gt=0, strict=True)]
ModelId = Annotated[str, StringConstraints(strip_whitespace=True)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, hide_input_in_errors=True)


class Rates(Table):
    """Per million tokens. Cache reads and writes cost the same as other input unless they are given."""

    input: PerMillion
    cached: PerMillion | None = None
    cache_write: PerMillion | None = None
    output: PerMillion


class Window(Rates):
    """Other rates for some hours of the week. One that ends before it starts runs past midnight."""

    start: dt.time
    end: dt.time
    days: tuple[Weekday, ...] = get_args(Weekday)
    utc_offset: Annotated[float, Field(ge=-14, le=14, strict=True)] = 0

    @model_validator(mode="after")
    def _plain_times(self) -> Self:
        if self.start.tzinfo or self.end.tzinfo:
            raise ValueError('start and end are times such as "09:00"; the zone goes in utc_offset')
        return self

    def holds(self, moment: dt.datetime) -> bool:
        local = moment.astimezone(dt.timezone(dt.timedelta(hours=self.utc_offset)))
        if self.end <= self.start and local.time() < self.end:
            local -= dt.timedelta(days=1)
        elif local.time() < self.start or self.start < self.end <= local.time():
            return False
        return get_args(Weekday)[local.weekday()] in self.days


class LongPrompt(Rates):
    """Rates for the whole of a call whose input has more than `above` tokens."""

    above: Tokens


class Price(Rates):
    currency: Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{3}$", to_upper=True)]
    date: dt.date | None = None  # when the price was looked up
    windows: tuple[Window, ...] = ()
    long_prompt: LongPrompt | None = None

    def cost(
        self,
        input_tokens: int,
        cached_tokens: int,
        cache_write_tokens: int,
        output_tokens: int,
        at: dt.datetime | float | None = None,
    ) -> float:
        """`input_tokens` includes the cached and cache-written ones. `at` is a time or a Unix timestamp."""
        rates = self._rates(input_tokens, at)
        fresh = max(0, input_tokens - cached_tokens - cache_write_tokens)
        return (
            fresh * rates.input
            + cached_tokens * (rates.input if rates.cached is None else rates.cached)
            + cache_write_tokens * (rates.input if rates.cache_write is None else rates.cache_write)
            + output_tokens * rates.output
        ) / 1_000_000

    def ceiling(self) -> tuple[float, float]:
        """The most that a million input tokens, and a million output tokens, can cost."""
        every = [self, *self.windows, *filter(None, [self.long_prompt])]
        return max(max(r.input, r.cached or 0, r.cache_write or 0) for r in every), max(
            r.output for r in every
        )

    def _rates(self, input_tokens: int, at: dt.datetime | float | None) -> Rates:
        if self.long_prompt and input_tokens > self.long_prompt.above:
            return self.long_prompt
        if not isinstance(at, dt.datetime):
            at = dt.datetime.now(dt.UTC) if at is None else dt.datetime.fromtimestamp(at, dt.UTC)
        return next((window for window in self.windows if window.holds(at)), self)


class ModelSpec(Table):
    preset: PresetName | None = None
    protocol: ProtocolName = "openai"
    base_url: WebAddress
    api_key_env: VariableName | None = None  # None: the server needs no key
    id: ModelId = ""  # blank only until `resolve_models` has filled in the preset's model
    price: Price | None = None
    max_output: Tokens = 16_384
    context: Tokens = 128_000
    timeout: Seconds = 300  # without a token from the server
    extra_body: Annotated[dict[str, Any], AfterValidator(_extra_fields)] = {}
    fallback: ModelId | None = None  # another table's name, or a model id on the same endpoint

    @model_validator(mode="before")
    @classmethod
    def _fill_endpoint(cls, table: Any) -> Any:
        if not isinstance(table, dict) or table.get("preset") not in get_args(PresetName):
            return table
        protocol, base_url, variable = PRESET_ENDPOINTS[table["preset"]]
        # A provider's key does not follow a table that points somewhere else.
        moved = urlsplit(str(table.get("base_url", base_url)))[:2] != urlsplit(base_url)[:2]
        return {
            "protocol": protocol,
            "base_url": base_url,
            "api_key_env": None if moved else variable,
        } | table

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if not self.id and self.preset in (None, "local"):
            raise ValueError("id is required: the model's name at this endpoint")
        return self

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def is_at_openai(self) -> bool:
        """OpenAI's own API, in any region or at Azure, and not a server that is only compatible with it."""
        return f".{self.host}".endswith(_OPENAI_DOMAINS)
