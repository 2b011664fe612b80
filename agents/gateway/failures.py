"""What a failed call means. Providers share no error codes, so their words are read too."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal

Kind = Literal["transient", "busy", "gone", "key", "quota", "overflow", "rejected"]

_OVERFLOW = (
    r"prompt is too long|maximum context length|context[ _]length[ _]exceeded|exceed_context_size"
    r"|exceeds? (the )?(model's |available |max(imum)? )*(context|input length)|context[ _]window[ _]exceeded"
    r"|input (is )?too long|prompt exceeds max length|request too large|exceeded model token limit"
    r"|longer than the (maximum model|model's context) length|range of input length|上下文.{0,8}(超|过长)"
)
_OUT_OF_MONEY = (
    r"insufficient[ _](user_)?(quota|balance|credits?|funds)|credit balance|billing_(error|hard_limit)"
    r"|api usage limits|余额不足|欠费|额度.{0,4}(不足|用尽|用完)"
)
_QUOTA = r"quota.{0,30}(exceeded|exhausted|used up)|(exceeded|out of|used up).{0,20}quota"
_PASSING_LIMIT = r"per[ _-]?(minute|second)|\b[rt]pm\b|(retry|try again) in \d"
_BAD_KEY = r"invalid[ _](x-)?api[ _-]key|incorrect api key|api key not valid|authentication_error"
_NO_SUCH_MODEL = (
    r"model_(not_found|retired|deprecated|decommissioned)|(unknown|invalid|unsupported|no such) model\b"
    r"|模型.{0,60}(不存在|下线)"
    r"|\bmodel\b:?( \S+)?( (is|was|has been|does))? "
    r"(not found|not exist|retired|deprecated|decommissioned|discontinued|no longer)"
)
_READ = 20_000


class Failure(Exception):
    def __init__(self, kind: Kind, message: str, retry_after: float = 0.0):
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after


def classify(status: int, body: str, headers: Mapping[str, str] | None = None) -> Failure:
    """`status` is 200 for an error inside a successful response."""
    message, searched = _read(body[:_READ])
    retry_after = _retry_after(headers or {})
    if 300 <= status < 400:
        message = "a redirect, which is not followed because it would carry the key"
    prefix = "an error in place of a reply" if status == 200 else f"HTTP {status}"
    kind = _kind(status, searched.lower(), retry_after)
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
    lasting = status < 500 and not retry_after and not re.search(_PASSING_LIMIT, text)
    if status == 402 or re.search(_OUT_OF_MONEY, text) or (lasting and re.search(_QUOTA, text)):
        return "quota"
    if status == 413 or re.search(_OVERFLOW, text):
        return "overflow"
    if status == 401 or (status < 500 and re.search(_BAD_KEY, text)):
        return "key"
    if status == 429:
        return "busy"
    if status in (404, 410) or (re.search(_NO_SUCH_MODEL, text) and status < 500):
        return "gone"
    if status == 403:
        return "key"
    return "transient" if status in (200, 408, 409, 425, 499) or status >= 500 else "rejected"


def _read(body: str) -> tuple[str, str]:
    """The provider's own message, and the whole body with its escapes undone."""
    try:
        error = whole = json.loads(body)
    except (ValueError, RecursionError):
        title = re.search(r"<title>([^<]*)", body, re.IGNORECASE)
        return (f"a web page ({title[1]})" if title else body), body
    while isinstance(error, dict) and (key := next(filter(error.get, ("error", "message", "detail")), None)):
        error = error[key]
    searched = json.dumps(whole, ensure_ascii=False)
    return (error if isinstance(error, str) else searched), searched


def _retry_after(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0
