"""What a failed call means. Providers share no error codes, so their words are read too."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Literal

Kind = Literal["transient", "busy", "gone", "key", "quota", "overflow", "rejected"]

_OVERFLOW = "|".join(
    [
        r"prompt (is )?too long|prompt exceeds max length|input (is )?too long|request too large",
        r"maximum (context|prompt) length|context[ _](length|window)[ _]exceeded|exceed_context_size",
        r"exceeds? (the )?(model's |available |max(imum)? |allowed )*(context|input length)",
        r"(longer|greater) than (the )?(maximum model length|(model's )?context length|max_model_len)",
        r"exceeded model token limit|range of input length|上下文.{0,8}(超|过长)",
        r"input token count.{0,40}exceeds",  # Gemini
        r"context window exceeds limit",  # MiniMax
        r"context length (is|of) only|context (the )?overflows",  # LM Studio
        r"reduce the length of the messages",  # Groq
        r"prompt token count of \d+ exceeds",  # GitHub Copilot
    ]
)
_OUT_OF_MONEY = (
    r"insufficient[ _](user_quota|balance|credits?|funds)|credit balance|billing_(error|hard_limit)"
    r"|api usage limits|good standing|arrearage|free allocated quota|余额不足|欠费|额度.{0,4}(不足|用尽|用完)"
)
_QUOTA = (
    r"insufficient[ _]quota|quota.{0,30}(exceeded|exhausted|used up)|(exceeded|out of|used up).{0,20}quota"
)
# DashScope words its limit by the minute like an empty account, and only its link tells them apart.
_PASSING_LIMIT = r"per[ _-]?(min|second)|\b[rt]pm\b|#token-limit|allocated quota exceeded|throttling"
_RATE_LIMIT = r"rate[ _-]?limit|too[ _]many[ _]requests"
_BAD_KEY = r"invalid[ _](x-)?api[ _-]key|incorrect api key|api key not valid|authentication_error"
_NO_SUCH_MODEL = (
    r"model_(not_found|retired|deprecated|decommissioned)|(unknown|invalid|unsupported|no such) model\b"
    r"|no available channels?|supported (api )?model names|not a valid model|无可用渠道|模型.{0,60}(不存在|下线)"
    r"|\bmodel\b:?( \S+)?( (is|was|has been|does))? "
    r"(not found|not exist|retired|deprecated|decommissioned|discontinued|no longer)"
)
_TOLD_TO_WAIT = r"(?:retry|try again) (?:in|after) (?:(\d{1,4})m(?=\d))?(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h)"
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_READ = 20_000


class Failure(Exception):
    def __init__(self, kind: Kind, message: str, retry_after: float = 0.0):
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after


@contextmanager
def reading_a_reply(protocol: str) -> Iterator[None]:
    """Wraps only the code that takes a server's JSON apart, so that our own bugs are not blamed on it."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise Failure("transient", f"the reply is not in the {protocol} protocol ({error!r})") from None


def classify(status: int, body: str, headers: Mapping[str, str] | None = None) -> Failure:
    """`status` is 200 for an error inside a successful response."""
    message, whole = _read(body[:_READ])
    searched = whole.lower()
    retry_after = _wait_in_headers(headers or {}) or _wait_in_words(searched)
    if 300 <= status < 400:
        message = "a redirect, which is not followed because it would carry the key"
    prefix = "an error in place of a reply" if status == 200 else f"HTTP {status}"
    inner_status = re.search(r'"code": "?([45]\d\d)\b', searched)
    if status == 200 and inner_status:
        status = int(inner_status[1])
    kind = _kind(status, searched, retry_after)
    return Failure(kind, f"{prefix}: {message}" if message else prefix, retry_after)


def stop_of(reason: str | None) -> Literal["end", "length", "refusal"]:
    """Any protocol's finish reason. Raises a `Failure` if the reply did not finish."""
    if not reason:
        raise Failure("transient", "the reply ended before it was finished")
    if reason in ("error", "abort", "network_error", "insufficient_system_resource"):
        raise Failure("transient", f"the server gave up on the reply ({reason})")
    if reason == "model_context_window_exceeded":
        raise Failure("overflow", "the model's context window is full")
    if reason in ("length", "max_tokens", "max_output_tokens"):
        return "length"
    return "refusal" if reason in ("refusal", "content_filter", "sensitive") else "end"


def _kind(status: int, text: str, retry_after: float) -> Kind:
    def says(pattern: str) -> bool:
        return re.search(pattern, text) is not None

    passing = retry_after > 0 or says(_PASSING_LIMIT)
    if status == 402 or says(_OUT_OF_MONEY) or (status < 500 and says(_QUOTA) and not passing):
        return "quota"
    if status == 413 or says(_OVERFLOW):
        return "overflow"
    if status == 401 or (status < 500 and says(_BAD_KEY)):
        return "key"
    if status == 429 or (status < 500 and (says(_RATE_LIMIT) or says(_QUOTA))):
        return "busy"
    if status in (404, 410) or (status < 500 and says(_NO_SUCH_MODEL)):
        return "gone"
    if status == 403:
        return "key"
    return "transient" if status in (200, 408, 409, 425, 499) or status >= 500 else "rejected"


def _read(body: str) -> tuple[str, str]:
    """The provider's own message, and the whole body with its escapes undone."""
    try:
        whole = json.loads(body)
    except (ValueError, RecursionError):
        title = re.search(r"<title>([^<]*)", body, re.IGNORECASE)
        return (f"a web page ({title[1]})" if title else body), body
    searched = json.dumps(whole, ensure_ascii=False)
    return _message_in(whole) or searched, searched


def _message_in(error: object) -> str:
    match error:
        case str():
            return error
        case [first, *_]:  # Gemini wraps its error in a list
            return _message_in(first)
        case {"metadata": {"raw": raw}, "message": str(message)} if raw:
            # OpenRouter says only "Provider returned error", and puts that provider's words here.
            upstream = _read(raw)[0] if isinstance(raw, str) else _message_in(raw)
            return f"{message}: {upstream}"
        case dict():
            for key in ("error", "message", "detail"):
                if error.get(key):
                    return _message_in(error[key])
    return ""


def _wait_in_headers(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0


def _wait_in_words(text: str) -> float:
    told = re.search(_TOLD_TO_WAIT, text)
    if not told:
        return 0.0
    minutes, amount, unit = told.groups()
    return 60 * int(minutes or 0) + float(amount) * _SECONDS_IN[unit]
