"""Qiniu's storage and CDN APIs on loopback, with a caching CDN in front of each bucket.

It checks signatures and computes hashes without the SDK, so that the SDK is tested and not trusted.
"""

import base64
import hashlib
import hmac
import json
import re
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

TEST_KEYS = {"TEST_AK": "ak-test-5d1e8b27c4f09a63", "TEST_SK": "sk.test.91c7e03ab6d2485f"}
PRODUCTION_KEYS = {"PROD_AK": "ak-prod-c80f4a19e7b3d526", "PROD_SK": "sk.prod.2e6b9d04f1a7c358"}
CLAIM = "oxherd.lock"  # left out of `writes`
_BLOCK = 4 << 20


class Refusal(Exception):
    pass


def etag(content):
    blocks = [hashlib.sha1(content[at : at + _BLOCK]).digest() for at in range(0, len(content) or 1, _BLOCK)]
    digest = b"\x16" + blocks[0] if len(blocks) == 1 else b"\x96" + hashlib.sha1(b"".join(blocks)).digest()
    return base64.urlsafe_b64encode(digest).decode()


class LoopbackServer:
    def __init__(self, handler):
        quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), quiet, bind_and_activate=False)
        self._server.request_queue_size, self._server.handle_error = 64, lambda *_: None
        self._server.server_bind()
        self._server.server_activate()
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class KodoServer(LoopbackServer):
    """`before` and `after` are called with each API request's kind. A status from `before` is the answer."""

    def __init__(self):
        self.buckets, self.types = {"site-test": {}, "site-prod": {}}, {}
        self.accounts = {
            TEST_KEYS["TEST_AK"]: (TEST_KEYS["TEST_SK"], {"site-test"}),
            PRODUCTION_KEYS["PROD_AK"]: (PRODUCTION_KEYS["PROD_SK"], {"site-prod"}),
        }
        self.page_size, self.quota, self.refreshes_work = 3, 500, True
        self.cache_controls, self.cdn_cache_control = {}, None  # the CDN's own replaces an object's
        self.age = 0  # of every object, in seconds
        self.cache, self.writes, self.statuses = {}, [], []
        self.before = self.after = lambda kind: None
        self.lock, kodo = threading.Lock(), self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, body = kodo._answer(self, self.rfile.read(int(self.headers["Content-Length"] or 0)))
                self.send_response(status)
                self.send_header("X-Reqid", "loopback")
                if self.path.startswith("/cdn/") and status == 200:
                    own = kodo.cache_controls.get(self.path.split("/", 3)[3] or "index.html")
                    self.send_header(
                        "Cache-Control", kodo.cdn_cache_control or own or "public, max-age=31536000"
                    )
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

        super().__init__(Handler)

    def target(self, bucket="site-test", **more):
        access, secret = TEST_KEYS if bucket == "site-test" else PRODUCTION_KEYS
        return {
            "kind": "kodo",
            "bucket": bucket,
            "url": f"{self.url}/cdn/{bucket}",
            "endpoints": dict.fromkeys(["up", "rs", "rsf", "cdn"], self.url),
            "access_key_env": access,
            "secret_key_env": secret,
            "wait_seconds": 0,
        } | more

    def live(self, bucket="site-test"):
        """The version that the entry page leads to, and that release's files."""
        objects = self.buckets[bucket]
        if "index.html" not in objects:
            return None, {}
        prefix, version = re.search(r"(releases/([^/]+)/)", objects["index.html"].decode()).groups()
        return version, {key.removeprefix(prefix): objects[key] for key in objects if key.startswith(prefix)}

    def _answer(self, request, body):
        kind, *rest = urlsplit(request.path).path.split("/")[1:]
        with self.lock:
            if kind == "cdn":
                return self._edge(rest[0], unquote("/".join(rest[1:])) or "index.html")
            kind = {"": "upload", "v2": "refresh"}.get(kind, kind)
            try:
                if status := self.before(kind):
                    raise Refusal(status, "as the test asked")
                status, reply = 200, getattr(self, f"_{kind}")(request, body, *rest)
            except Refusal as refusal:
                status, reply = refusal.args[0], {"error": refusal.args[1]}
            self.statuses.append(status)
            self.after(kind)
        return status, b"" if reply is None else json.dumps(reply).encode()

    def _edge(self, bucket, key):
        """The entry page is cached, found or not, until a refresh takes effect."""
        content = self.buckets[bucket].get(key)
        answer = (404, b"") if content is None else (200, content)
        return self.cache.setdefault(bucket, answer) if key == "index.html" else answer

    def _signed(self, credential, text):
        """The buckets that the signer may use. A refusal echoes the credential, as a careless proxy might."""
        access, _, signature = credential.partition(":")
        secret, buckets = self.accounts.get(access, ("", set()))
        expected = base64.urlsafe_b64encode(hmac.digest(secret.encode(), text, "sha1")).decode()
        if not secret or signature != expected:
            raise Refusal(401, f"bad token {credential}")
        return buckets

    def _objects(self, allowed, bucket):
        if bucket not in self.buckets:
            raise Refusal(631, "no such bucket")
        if bucket not in allowed:
            raise Refusal(403, "permission denied")
        return self.buckets[bucket]

    def _managed(self, request, body):
        headers = request.headers
        lines = [f"{request.command} {request.path}", f"Host: {headers['Host']}"]
        lines += [f"{name}: {headers[name]}" for name in ("Content-Type", "X-Qiniu-Date")]
        return self._signed(
            headers["Authorization"].removeprefix("Qiniu "), "\n".join(lines).encode() + b"\n\n" + body
        )

    def _entry(self, request, body, entry):
        bucket, _, key = base64.urlsafe_b64decode(entry).decode().partition(":")
        objects = self._objects(self._managed(request, body), bucket)
        if key not in objects:
            raise Refusal(612, "no such file or directory")
        return objects, key

    def _upload(self, request, body):
        boundary = b"\r\n--" + request.headers.get_boundary().encode()
        parts = [part.partition(b"\r\n\r\n") for part in (b"\r\n" + body).split(boundary)[1:-1]]
        fields = {re.search(rb' name="([^"]+)"', head)[1].decode(): content for head, _, content in parts}
        credential, _, encoded = fields["token"].decode().rpartition(":")
        allowed, policy = (
            self._signed(credential, encoded.encode()),
            json.loads(base64.urlsafe_b64decode(encoded)),
        )
        (bucket, _, scope), key, content = (
            policy["scope"].partition(":"),
            fields["key"].decode(),
            fields["file"],
        )
        objects = self._objects(allowed, bucket)
        if policy["deadline"] < time.time() or scope not in ("", key):
            raise Refusal(403, "key doesn't match with scope")
        if int(fields.get("crc32", 0)) != zlib.crc32(content):
            raise Refusal(406, "crc32 doesn't match")
        if key in objects and (policy.get("insertOnly") or not scope):
            raise Refusal(614, "file exists")
        objects[key], self.types[key] = content, re.search(rb"Content-Type: (\S+)", parts[-1][0])[1].decode()
        self.cache_controls[key] = fields.get("x-qn-meta-!Cache-Control", b"").decode()
        if key == "index.html":
            self.writes.append(f"switch to {self.live(bucket)[0]}")
        elif key != CLAIM:
            self.writes.append(key)
        return {"key": key, "hash": etag(content)}

    def _stat(self, request, body, entry):
        objects, key = self._entry(request, body, entry)
        return {"hash": etag(objects[key]), "putTime": int((time.time() - self.age) * 10**7)}

    def _delete(self, request, body, entry):
        objects, key = self._entry(request, body, entry)
        del objects[key]
        self.writes += [f"delete {key}"] * (key != CLAIM)

    def _list(self, request, body):
        query = dict(parse_qsl(urlsplit(request.path).query))
        objects = self._objects(self._managed(request, body), query["bucket"])
        keys = sorted(
            k for k in objects if k.startswith(query.get("prefix", "")) and k > query.get("marker", "")
        )
        page = keys[: min(self.page_size, int(query["limit"]))]
        more = {"marker": page[-1]} if len(keys) > len(page) else {}
        return {"items": [{"key": key, "hash": etag(objects[key])} for key in page]} | more

    def _refresh(self, request, body, *_):
        allowed = self._signed(
            request.headers["Authorization"].removeprefix("QBox "), f"{request.path}\n".encode()
        )
        urls = json.loads(body)["urls"]
        if len(urls) > self.quota:
            return {"code": 400034, "error": "refresh url limit error"}
        self.quota -= len(urls)
        for bucket in allowed:
            if self.refreshes_work and f"{self.url}/cdn/{bucket}/index.html" in urls:
                self.cache.pop(bucket, None)
        self.writes.append("refresh")
        return {"code": 200, "error": "success", "urlSurplusDay": self.quota}
