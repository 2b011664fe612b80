"""A package mirror on loopback."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serve(pages=None):
    """A loopback mirror of `pages`. With none, it answers with the path that was asked for."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers.get("Authorization")))
            body = self.path.encode() if pages is None else pages.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", "application/json" if body[:1] == b"{" else "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


@contextmanager
def packages():
    """A mirror for PyPI, npm, Go and Cargo. Each has the package `tiny`, whose versions 1 and 2 say their number."""
    pages = {}
    with serve(pages) as (url, _):
        for registry in (_python, _npm, _go, _cargo):
            pages.update(registry(url))
        yield url


def _zip(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def _tar(files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()


def _python(url):
    pages, links = {}, ""
    for number in (1, 2):
        info, path = f"tiny-{number}.dist-info", f"/tiny-{number}-py3-none-any.whl"
        files = {
            "tiny.py": f"NUMBER = {number}\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: tiny\nVersion: {number}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        pages[path] = _zip(
            files | {f"{info}/RECORD": "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])}
        )
        links += f'<a href="{url}{path}#sha256={hashlib.sha256(pages[path]).hexdigest()}">{path[1:]}</a>'
    return pages | {"/simple/tiny/": f"<!DOCTYPE html>{links}".encode()}


def _npm(url):
    pages, versions = {}, {}
    for number in (1, 2):
        package, path = {"name": "tiny", "version": f"{number}.0.0"}, f"/npm/tiny/-/tiny-{number}.0.0.tgz"
        pages[path] = _tar(
            {"package/package.json": json.dumps(package), "package/index.js": f"module.exports = {number}"}
        )
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(pages[path]).digest()).decode()
        dist = {
            "tarball": url + path,
            "integrity": integrity,
            "shasum": hashlib.sha1(pages[path]).hexdigest(),
        }
        versions[package["version"]] = package | {"dist": dist}
    listing = {"name": "tiny", "dist-tags": {"latest": "2.0.0"}, "versions": versions}
    return pages | {"/npm/tiny": json.dumps(listing).encode()}


def _go(url):
    module = "example.com/tiny"
    pages = {f"/go/{module}/@v/list": b"v1.1.0\nv1.2.0\n"}
    for number in (1, 2):
        version, manifest = f"v1.{number}.0", f"module {module}\n"
        files = {"go.mod": manifest, "tiny.go": f"package tiny\n\nconst Number = {number}\n"}
        start = f"/go/{module}/@v/{version}"
        pages[f"{start}.info"] = json.dumps({"Version": version}).encode()
        pages[f"{start}.mod"] = manifest.encode()
        pages[f"{start}.zip"] = _zip({f"{module}@{version}/{name}": text for name, text in files.items()})
    return pages


def _cargo(url):
    pages, lines = {"/cargo/config.json": json.dumps({"dl": f"{url}/crates"}).encode()}, []
    for number in (1, 2):
        version = f"{number}.0.0"
        manifest = f'[package]\nname = "tiny"\nversion = "{version}"\n'
        files = {"Cargo.toml": manifest, "src/lib.rs": f"pub const NUMBER: u8 = {number};\n"}
        crate = _tar({f"tiny-{version}/{name}": text for name, text in files.items()})
        pages[f"/crates/tiny/{version}/download"] = crate
        entry = {"name": "tiny", "vers": version, "deps": [], "features": {}}
        lines.append(json.dumps(entry | {"cksum": hashlib.sha256(crate).hexdigest()}))
    return pages | {"/cargo/ti/ny/tiny": "\n".join(lines).encode()}
