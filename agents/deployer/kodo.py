"""A Qiniu Kodo bucket behind a CDN.

A bucket has no links, and no way to move a prefix in one step. So the pointer is one object, `index.html`:
the same page as `entries/<version>.html`, which sends the browser on to that release.
"""

import io
import mimetypes
import os
import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import qiniu
from qiniu.http.endpoint import Endpoint
from qiniu.http.region import Region, ServiceName
from qiniu.services.storage.uploaders import FormUploader
from qiniu.utils import etag_stream

from agents.deployer.orders import Failed
from agents.deployer.settings import KodoTarget
from agents.deployer.site import MANIFEST, Files, file_for, sha256
from core.errors import UsageError
from sandbox.workspace.locks import try_lock

ENTRY = "index.html"
_CLAIM = "oxherd.lock"
_CLAIM_SECONDS = 3600  # beyond the wait for caches; after that, its writer is taken to have died
_CDN = "https://fusion.qiniuapi.com"
_PAUSES = (0.1, 0.4, 1.5, 4, 10)
_TOO_OFTEN, _NO_OBJECT, _EXISTS, _NO_BUCKET = 573, 612, 614, 631
_OVER_QUOTA = (400034, 400035, 400038)
# Kodo's default is a year, for which browsers would keep going to a release that was rolled back.
_NO_CACHE = {"x-qn-meta-!Cache-Control": "no-cache"}
_ROOTED = rb"""\b(?:src|href)=["']?(/[^/"'\s>][^"'\s>]*)"""


class Kodo:
    def __init__(self, target: KodoTarget, records: Path) -> None:
        self._lock = records / "deploy.lock"
        self._target, self._bucket = target, target.bucket
        self._auth = qiniu.Auth(*(os.environ[name].strip() for name in target.variables))
        self._region = _region(target, target.region)
        # With no scheme preferred, each endpoint's own is used. The SDK's default is plain HTTP.
        self._uploader = FormUploader(target.bucket, regions=[self._region], preferred_scheme=None)
        self._manager = qiniu.BucketManager(self._auth, regions=[self._region], preferred_scheme=None)
        self._cdn = qiniu.CdnManager(self._auth)
        self._cdn.server = target.endpoints.cdn if target.endpoints else _CDN
        self.refresh: Callable[[], str] | None = self._refresh if target.refresh else None

    def admit(self, files: Files) -> None:
        self._refuse_reach_into_production()
        if files and ENTRY not in files:
            raise UsageError(f"A site on Kodo needs an {ENTRY} at the top of its artifacts.")
        for name in (name for name in files if name.endswith(".html")):
            for path in (found.decode(errors="replace") for found in re.findall(_ROOTED, files[name])):
                if file_for(path) in files and file_for(path) != ENTRY:
                    raise UsageError(
                        f"{name} refers to {path}, but on Kodo the site is served from releases/<version>/. "
                        'Build it with relative paths, as Vite does with base = "./".'
                    )

    @contextmanager
    def claim(self) -> Iterator[bool]:
        """The kernel's lock keeps this home's deploys apart, and an object in the bucket those of others."""
        with try_lock(self._lock) or nullcontext() as lock:
            if not lock or not self._claim_bucket():
                yield False
                return
            try:
                yield True
            finally:
                with suppress(Failed):  # It expires, and this home may take it again at once.
                    self._delete(_CLAIM)

    def fingerprint(self, content: bytes) -> str:
        return str(etag_stream(io.BytesIO(content)))

    def listing(self, version: str) -> dict[str, str]:
        return dict(self._list(f"releases/{version}/"))

    def put(self, version: str, name: str, content: bytes) -> None:
        if name == MANIFEST:
            self._insert(f"entries/{version}.html", _entry_page(version))
        self._insert(f"releases/{version}/{name}", content)

    def live(self) -> str | None:
        found = self._stat(ENTRY)
        if found is None:
            return None
        for name, fingerprint in self._list("entries/"):
            if fingerprint == found["hash"]:
                return name.removesuffix(".html")
        raise UsageError(
            f"Bucket {self._bucket} has an {ENTRY} that Oxherd did not write, and will not replace. "
            "Delete it, or use a bucket of its own."
        )

    def switch(self, version: str | None) -> None:
        if version is None:
            self._delete(ENTRY)
            return
        # Uploaded and not copied, because a copy is not known to keep its Cache-Control.
        page = _entry_page(version)
        self._call(f"write {ENTRY}", lambda: self._upload(ENTRY, page, overwrite=True))

    def _refresh(self) -> str:
        """Two URLs and no directory: an account may refresh only a handful of directories a day."""
        urls = [f"{self._target.url}/", f"{self._target.url}/{ENTRY}"]
        reply = self._call("refresh the CDN", lambda: self._cdn.refresh_urls(urls))
        if reply.get("code") in _OVER_QUOTA:
            raise Failed("Today's CDN refresh quota is used up, so the old page stays until it expires.")
        if reply.get("code") != 200:
            raise Failed(f"The CDN refused the refresh with {reply.get('code')}: {reply.get('error')}.")
        return f"accepted; {reply.get('urlSurplusDay', 'an unknown number of')} URL refreshes are left today"

    def _refuse_reach_into_production(self) -> None:
        target = self._target
        bucket = target.production_bucket
        if not bucket:
            return
        region = _region(target, target.production_region or target.region)
        manager = qiniu.BucketManager(self._auth, regions=[region], preferred_scheme=None)
        what, barred = f"learn whether these keys reach {bucket}", (401, 403, _NO_BUCKET)
        probes = (lambda: manager.list(bucket, limit=1), lambda: manager.stat(bucket, ENTRY))
        for probe in probes:
            result, info = _patiently(probe)
            if result is not None or info.status_code == _NO_OBJECT:
                raise UsageError(
                    f"The keys in {target.access_key_env} can reach the production bucket {bucket}, so nothing "
                    f"was deployed. In Qiniu's IAM, make a sub-account whose policy names only the bucket "
                    f"{self._bucket} and its CDN domain, and put that account's keys in "
                    f"{' and '.join(target.variables)}."
                )
            if info.status_code not in barred:
                raise self._failure(what, info)

    def _list(self, prefix: str) -> Iterator[tuple[str, str]]:
        marker = None

        def next_page() -> Any:
            return self._manager.list(self._bucket, prefix, marker, 1000)

        while True:
            page = self._call(f"list {prefix}", next_page)
            yield from ((item["key"].removeprefix(prefix), item["hash"]) for item in page.get("items") or ())
            marker = page.get("marker")
            if not marker:
                return

    def _claim_bucket(self) -> bool:
        mine = sha256(os.fsencode(f"{socket.gethostname()} {self._lock}")).encode()
        held = self._stat(_CLAIM)
        if held:
            age = time.time() - held["putTime"] / 10**7
            if held["hash"] != self.fingerprint(mine) and age < _CLAIM_SECONDS + self._target.wait_seconds:
                return False
            self._delete(_CLAIM)
        return self._holds(_CLAIM, mine)

    def _stat(self, key: str) -> Any:
        return self._call(f"look up {key}", lambda: self._manager.stat(self._bucket, key), _NO_OBJECT)

    def _delete(self, key: str) -> None:
        self._call(f"remove {key}", lambda: self._manager.delete(self._bucket, key), _NO_OBJECT)

    def _insert(self, key: str, content: bytes) -> None:
        if not self._holds(key, content):
            raise Failed(f"{key} in bucket {self._bucket} differs from the build, and is never overwritten.")

    def _holds(self, key: str, content: bytes) -> bool:
        """Uploads unless the key is taken. False when it is taken by other content."""
        stored = self._call(f"upload {key}", lambda: self._upload(key, content, overwrite=False), _EXISTS)
        stored = stored or self._stat(key) or {}
        return bool(stored.get("hash") == self.fingerprint(content))

    def _upload(self, key: str, content: bytes, *, overwrite: bool) -> Any:
        is_entry = key == ENTRY or key.startswith("entries/")
        return self._uploader.upload(
            key,
            data=io.BytesIO(content),  # the SDK takes empty bytes for a missing argument
            mime_type=mimetypes.guess_type(key)[0] or "application/octet-stream",
            metadata=_NO_CACHE if is_entry else None,
            up_token=self._auth.upload_token(self._bucket, key, policy={"insertOnly": int(not overwrite)}),
        )

    def _call(self, what: str, request: Callable[[], Any], *expected: int) -> Any:
        """The reply, which may be empty, or None for an `expected` status."""
        result, info = _patiently(request)
        if result is None and info.status_code not in expected:
            raise self._failure(what, info)
        return result

    def _failure(self, what: str, info: Any) -> Exception:
        advice = {
            401: f"Check {' and '.join(self._target.variables)}.",
            403: f"Check that these keys may use bucket {self._bucket}, and that this machine's clock is right.",
            _NO_BUCKET: "Check the target's `bucket` and `region`.",
        }.get(info.status_code)
        answer = "no answer" if info.status_code < 0 else info.status_code
        seen = f"Could not {what}: Qiniu gave {answer} ({str(getattr(info, 'error', ''))[:300]})."
        return Failed(f"{seen} {advice}" if advice else seen)


def _patiently(request: Callable[[], Any]) -> tuple[Any, Any]:
    """The SDK reports errors in tuples, and does not back off. Every request here is safe to repeat."""
    pauses = iter(_PAUSES)
    while True:
        result, *_, info = request()
        transient = info.status_code in (-1, 429, 500, 502, 503, 504, _TOO_OFTEN, 599)
        pause = next(pauses, None) if transient else None
        if pause is None:
            return result, info
        time.sleep(pause)


def _region(target: KodoTarget, name: str | None) -> Any:
    """Given in full, so that the SDK never looks one up."""
    given = target.endpoints
    if not given:
        return Region.from_region_id(name, preferred_scheme="https")
    hosts = {ServiceName.UP: given.up, ServiceName.RS: given.rs, ServiceName.RSF: given.rsf}
    return Region(services={service: [Endpoint.from_host(host)] for service, host in hosts.items()})


def _entry_page(version: str) -> bytes:
    page = f"releases/{version}/index.html"
    return (
        f'<!doctype html>\n<meta charset="utf-8">\n<title>{version}</title>\n'
        f'<script>location.replace("{page}" + location.search + location.hash)</script>\n'
        f'<noscript><meta http-equiv="refresh" content="0; url={page}"></noscript>\n'
        f'<a href="{page}">Continue</a>\n'
    ).encode()
