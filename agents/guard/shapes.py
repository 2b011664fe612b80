"""Strings that look like secrets or personal data. Every scan here is linear in the text.

Vendors' token formats come from detect-secrets. Only its patterns are used, so nothing is ever verified
over the network, and it is imported only once a text holds something that could be a token.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple


class Found(NamedTuple):
    start: int
    end: int
    kind: str
    probes: tuple[str, ...]  # a text that holds any of these already held this secret


SECRET_NAME = r"(?i)secret|token|passw|pwd|pass\b|credential|(?:api|access|private|auth|[_.-])key"
URL_PASSWORD = r"://[^\s:/@]{0,256}+:([^\s/@]{1,256}+)@"

# The set's other rules are left out: they take checksums for keys, or are slow, or are replaced below.
_LIBRARY_RULES = {
    "aws": "AWSKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "mailchimp": "MailchimpDetector",
    "npm": "NpmDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
    "twilio": "TwilioKeyDetector",
}
# Formats that the set lacks, as a prefix and what follows it.
_MORE_RULES = (
    ("model API key", "sk-", r"(?:(?:ant|proj|svcacct|admin)-[\w-]{20}|(?:\w{1,12}-){0,2}[A-Za-z0-9]{20})"),
    ("GitHub token", "github_pat_", r"\w{40}"),
    ("GitLab token", "glpat-", r"[\w-]{20}"),
    ("Google API key", "AIza", r"[\w-]{35}"),
    ("Hugging Face token", "hf_", r"[A-Za-z0-9]{34}"),
    ("PyPI token", "pypi-AgE", r"[\w-]{50}"),
    ("Alibaba Cloud key", "LTAI", r"[A-Za-z0-9]{16,20}\b"),
    ("Tencent Cloud key", "AKID", r"[A-Za-z0-9]{32}\b"),
    ("JSON Web Token", "eyJ", r"[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]{10}"),
)
_ASSIGNED = r"""(?:[:=]>?[ \t]{0,4}\\?["'`]?|Bearer )([A-Za-z0-9+/_-]{20,}+={0,2})(?![(.\[])"""
_NOT_A_SECRET_NAME = r"(?i)hash|sha\d|digest|checksum|fingerprint|public|cache|[_.-](?:id|name|path|file)\b"
# Most texts are short and hold none of these, and one search then saves a dozen.
_IN_EVERY_SECRET = re.compile(r"://|eyJ|[A-Za-z0-9_+/-]{16}")
_PRIVATE_KEY = r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY"
_KEY_LINE = r"(?:\\+[nrt])*+([A-Za-z0-9+/]{16,}+={0,2})|\\+"
_KEY_GAP = 200  # between a key's lines there may be quotes, indentation, headers or a file's name
_AROUND = 120
_PERSONAL = (
    ("email address", r"(?<![\w.+-])(?!git@)[\w.+-]{1,64}+@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b"),
    ("phone number", r"(?<![\w.+])(?:1[3-9]\d{9}|\+[1-9](?:[ -]?\d){9,13}|\(?\d{3}\)?[ -]\d{3}-\d{4})\b"),
    ("identity number", r"\b(?:\d{6}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx]|\d{3}-\d\d-\d{4})\b"),
    ("card number", r"(?<![\w.])[3-6]\d{3}(?:[ -]?\d){11,15}\b"),
)


def secret_shapes(text: str) -> Iterator[Found]:
    if not _IN_EVERY_SECRET.search(text):
        return
    yield from _private_keys(text)
    for kind, prefix, rest in _MORE_RULES:
        if prefix not in text:
            continue
        # The look-behind comes after the prefix so that the search can skip ahead to that literal.
        for match in re.finditer(rf"{prefix}(?<![\w-]{prefix}){rest}[\w-]*", text, re.ASCII):
            yield Found(*match.span(), kind, (match[0],))
    for start, end in _around_tokens(text):
        yield from _by_library(text, start, end)
    for match in re.finditer(URL_PASSWORD, text):
        if re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[^{}<>$]{8,}", match[1]) and not is_stand_in(match[1]):
            yield Found(*match.span(1), "password in a URL", (match[1],))
    for match in re.finditer(_ASSIGNED, text):
        name = re.split(r"[^\w.-]", text[max(0, match.start() - 40) : match.start()].rstrip("\\\"'] :"))[-1]
        named = re.search(SECRET_NAME, name) and not re.search(_NOT_A_SECRET_NAME, name)
        if (named or match[0].startswith("Bearer")) and looks_random(match[1]):
            yield Found(*match.span(1), "key or token", (match[1],))


def personal_shapes(text: str) -> Iterator[Found]:
    for kind, pattern in _PERSONAL:
        for match in re.finditer(pattern, text, re.ASCII):
            if kind != "card number" or _passes_luhn(match[0]):
                yield Found(*match.span(), kind, ())


def looks_random(value: str) -> bool:
    """Names are made of words. Random text changes between capitals, small letters and digits far sooner."""
    sample = value[:200]
    if re.match(r"sha\d+-", sample) or len(set(sample)) < 10 or not re.search(r"\d", sample):
        return False
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", sample)
    return sum(map(len, pieces)) < 3 * len(pieces)


def is_stand_in(password: str) -> bool:
    return bool(re.fullmatch(r"(?i)(?:my|test|pass(?:word)?|secret|example|changeme|[\d_-])+", password[:24]))


def _is_words(run: str) -> bool:
    return bool(re.fullmatch(r"(?:[A-Z]{0,5}+[a-z]{2,19}+(?![a-z])\d{0,3}+/?)++[A-Z]{0,5}", run))


def _around_tokens(text: str) -> Iterator[tuple[int, int]]:
    """Stretches near a long run of letters and digits that is neither a name nor a bare hash."""
    start = end = 0
    for run in re.finditer(r"[A-Za-z0-9]{16,}", text):
        if run.start() >= end:
            alone = not {text[run.start() - 1 : run.start()], text[run.end() : run.end() + 1]} & {"_", "-"}
            if _is_words(run[0]) or (alone and re.fullmatch(r"[0-9a-f]+", run[0])):
                continue
            if end:
                yield start, end
            start = max(0, run.start() - _AROUND)
        end = run.end() + _AROUND
    if end:
        yield start, end


@cache
def _library() -> list[tuple[str, re.Pattern[str]]]:
    rules = [
        getattr(import_module(f"detect_secrets.plugins.{m}"), name) for m, name in _LIBRARY_RULES.items()
    ]
    return [(rule.secret_type, pattern) for rule in rules for pattern in rule.denylist]


def _by_library(text: str, start: int, end: int) -> Iterator[Found]:
    rest = re.compile(r"[\w-]{0,256}", re.ASCII)
    for kind, pattern in _library():
        for match in pattern.finditer(text, start, end):
            # A long group is the secret within its context; a short one is only a prefix.
            group = 1 if pattern.groups and len(match[1] or "") >= 16 else 0
            first, last = match.span(group)
            if group or not re.fullmatch(r"[A-Za-z0-9+]", text[first - 1 : first]):
                tail = rest.match(text, last)
                last = tail.end() if tail else last
                yield Found(first, last, kind, (text[first:last],))


def _private_keys(text: str) -> Iterator[Found]:
    headers = list(re.finditer(_PRIVATE_KEY, text))
    for header, following in zip(headers, [*headers[1:], None], strict=False):
        limit = following.start() if following else len(text)
        footer = text.find("END ", header.end(), limit)
        lines: list[re.Match[str]] = []
        for line in re.compile(_KEY_LINE).finditer(text, header.end(), limit if footer < 0 else footer):
            if line.start() - (lines[-1] if lines else header).end() > _KEY_GAP:
                break
            if line[1] and not _is_words(line[1]):
                lines.append(line)
        full = [line[1] for line in lines if len(line[1]) >= 24]
        if full:
            # Keys of one type start alike, so the middle is probed. Rewrapping breaks one probe at most.
            middle = full[len(full) // 2]
            probes = (middle[-20:], middle[-40:-20]) if len(middle) >= 60 else (middle[-20:],)
            end = lines[-1].end()
            if 0 <= footer - end <= _KEY_GAP:
                end += len(text[end:footer].rstrip("- \r\n"))
            yield Found(lines[0].start(1), end, "private key", probes)


def _passes_luhn(number: str) -> bool:
    digits = [int(char) for char in reversed(number) if char.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
