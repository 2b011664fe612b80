"""Asking the public URL what it serves. A 200 alone proves nothing, because it may be the old release's."""

import re
import secrets
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Collection
from http.client import HTTPException
from typing import Literal, NamedTuple
from urllib.parse import quote

from agents.deployer.ledger import Release
from agents.deployer.site import MANIFEST, MAX_BYTES, file_for, sha256

_TIMEOUT = 10
_LONGEST_ENTRY_LIFETIME = 600  # seconds
_SECOND_CHANCES = (0.2, 0.8)  # one dropped connection must not undo a good release


class Sight(NamedTuple):
    """`cached`: a cache still holds what was there before. `other`: so does the server behind it."""

    verdict: Literal["healthy", "unhealthy", "cached", "other"]
    text: str


class Page(NamedTuple):
    status: int  # 0: no answer
    body: bytes
    said: str
    cache_control: str = ""


def fetch(url: str) -> Page:
    request = urllib.request.Request(quote(url, safe="%/:?&=+@[]"), headers={"Cache-Control": "no-cache"})
    try:
        with urllib.request.urlopen(request, timeout=_TIMEOUT) as reply:
            cache_control = ", ".join(reply.headers.get_all("Cache-Control", []))
            return Page(reply.status, reply.read(MAX_BYTES), f"{url} answered {reply.status}", cache_control)
    except urllib.error.HTTPError as error:
        error.close()
        return Page(error.code, b"", f"{url} answered {error.code}")
    except (OSError, HTTPException, ValueError) as error:
        return Page(0, b"", f"{url} did not answer ({getattr(error, 'reason', error)})")


def look_at_site(url: str, release: Release, other_pages: Collection[str]) -> Sight:
    """For a server on the pointer. `other_pages` are the hashes of the other releases' health pages."""
    sight = _look(url, release.health_path, release, other_pages, "")
    if sight.verdict != "other":
        return sight
    # An address that no cache has seen shows what the server behind it has.
    behind = _look(url, release.health_path, release, other_pages, f"oxherd={secrets.token_hex(4)}")
    return {"healthy": Sight("cached", sight.text), "unhealthy": behind}.get(behind.verdict, sight)


def look_at_release(url: str, release: Release) -> Sight:
    """At the release's own address, which no other release has ever had."""
    path = f"/{quote(file_for(release.health_path))}"
    sight = _look(f"{url}/releases/{release.version}", path, release, (), "")
    return sight if sight.verdict == "healthy" else Sight("unhealthy", sight.text)


def look_at_entry(url: str, version: str | None, *, going_back: bool) -> Sight:
    """A new release is unhealthy if browsers would keep its entry page. That never stops a way back."""
    page = fetch(f"{url}/index.html")
    arrived = f"releases/{version}/".encode() in page.body if version else page.status == 404
    if arrived and _browser_lifetime(page.cache_control) > _LONGEST_ENTRY_LIFETIME:
        return Sight(
            "healthy" if going_back else "unhealthy",
            f"{page.said} with Cache-Control: {page.cache_control[:100]}, so browsers would not see a "
            "rollback. Set the CDN to pass on the bucket's no-cache for / and /index.html",
        )
    if arrived:
        return Sight("healthy", f"{page.said} and leads to {version}")
    if page.status in (200, 404):
        return Sight("cached", f"{page.said}, but does not lead to {version} yet")
    return Sight("unhealthy", page.said)


def settle(look: Callable[[], Sight], seconds: float, waiting: Callable[[str], None]) -> Sight:
    """Looks until the release is seen to be healthy or not, or the time for caches is up."""
    deadline, chances, pause = time.monotonic() + seconds, iter(_SECOND_CHANCES), 0.1
    while (sight := look()).verdict != "healthy":
        left = deadline - time.monotonic()
        if sight.verdict == "unhealthy":
            chance = next(chances, None)
            if chance is None:
                break
            time.sleep(chance)
        elif left > 0:
            waiting(f"{sight.text}; waiting up to {left:.0f} s more")
            time.sleep(min(pause, left))
            pause = min(2 * pause, 15)
        else:
            break
    return sight


def _browser_lifetime(cache_control: str) -> int:
    directives = cache_control.lower()
    lifetime = re.search(r'\bmax-age="?(\d{1,18})', directives)
    if not lifetime or re.search(r"no-cache(?!=)|no-store", directives):
        return 0
    return int(lifetime[1])


def _look(url: str, path: str, release: Release, other_pages: Collection[str], query: str) -> Sight:
    def get(path: str) -> Page:
        return fetch(url + path + (f"{'&' if '?' in path else '?'}{query}" if query else ""))

    manifest = get(f"/{MANIFEST}")
    if manifest.status not in (200, 404):
        return Sight("unhealthy", manifest.said)
    if f'"{release.version}"'.encode() not in manifest.body:
        return Sight("other", f"{manifest.said}, and does not name {release.version}")
    page = get(path)
    if not 200 <= page.status < 300:
        return Sight("unhealthy", page.said)
    served = sha256(page.body)
    if served != release.page_hash and served in other_pages:
        return Sight("other", f"{page.said} with an earlier release's page")
    if release.health_text.encode() not in page.body:
        return Sight("unhealthy", f"{page.said}, but without {release.health_text!r}")
    holds = f" with {release.health_text!r}" if release.health_text else ""
    return Sight("healthy", f"{page.said}{holds}, and its manifest names {release.version}")
