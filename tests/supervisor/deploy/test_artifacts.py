"""What may come out of a build."""

import io
import tarfile

import pytest

from agents.deployer.orders import Failed
from agents.deployer.settings import DeploySettings
from agents.guard.secrets import Redactor, denied_globs
from supervisor.deploy.artifacts import refuse_secrets, unpack

TOKEN = "glpat-" + "x7Kq2mZr9Lw4Tb8Nc3Vd"


def archive(*members):
    """A member is a name with bytes, a link's target, or a tar type and a link name."""
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as tar:
        for name, content in members:
            info = tarfile.TarInfo(f"./{name}")
            if isinstance(content, bytes):
                info.size = len(content)
                tar.addfile(info, io.BytesIO(content))
            else:
                info.type, info.linkname = (tarfile.SYMTYPE, content) if isinstance(content, str) else content
                tar.addfile(info)
    return stream.getvalue()


FOLDER = (tarfile.DIRTYPE, "")


def test_links_that_stay_inside_become_copies():
    members = [("v2", FOLDER), ("v2/a", b"a"), ("latest", "v2"), ("v2/up", "../b"), ("b", b"")]
    files = unpack(archive(*members, ("twin", (tarfile.LNKTYPE, "./v2/a"))))
    assert files == {"v2/a": b"a", "v2/up": b"", "latest/a": b"a", "latest/up": b"", "b": b"", "twin": b"a"}


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ([("x", "/srv/other")], "points outside"),
        ([("x", "../source.py")], "points outside"),
        ([("x", "d/up/../a"), ("d", FOLDER), ("d/up", "..")], "points outside"),
        ([("x", (tarfile.LNKTYPE, "../other"))], "points outside"),
        ([("x", "absent")], "leads nowhere"),
        ([("x", "y"), ("y", "x")], "leads nowhere"),
        ([("d", FOLDER), ("d/x", "..")], "a folder that holds it"),
        ([("../x", b"")], "cannot be published"),
        ([("x\ny", b"")], "cannot be published"),
        ([("x", (tarfile.FIFOTYPE, ""))], "not a file"),
        ([("oxherd-release.json", b"{}")], "keeps for the manifest"),
        ([("big", b"." * 10**6), *((str(n), "big") for n in range(200))], "over the limit"),
    ],
)
def test_an_archive_that_cannot_be_published_is_refused(members, words):
    with pytest.raises(Failed, match=words):
        unpack(archive(("a", b"a"), *members))


def screen(files, committed=False, **settings):
    redactor = Redactor(
        ["target-key-0123"], [b"DB_PASSWORD=h0rse-battery-9\n"], lambda text: committed and text == TOKEN
    )
    settings = DeploySettings(artifacts="dist/", **settings)
    refuse_secrets(files, settings, denied_globs(["dist/private/**"]), redactor)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("sub/.env", "A=1", "a denied file"),
        ("private/list.txt", "names", "a denied file"),
        ("app.js", "target-key-0123", "configured credential"),
        ("app.bin", "\0\1 h0rse-battery-9", "value from a denied file"),
        ("target-key-0123.js", "", "a file's name"),
        ("app.js", f"var t='{TOKEN}'", "GitLab token"),
    ],
)
def test_secrets_are_refused_even_in_a_file_that_may_hold_public_keys(name, text, words):
    with pytest.raises(Failed, match=words):
        screen({name: text.encode()}, public_keys=["**"])


def test_a_committed_key_is_published_only_where_the_settings_say_so():
    files = {"app.js": f"var t='{TOKEN}'".encode()}
    with pytest.raises(Failed, match="public_keys") as refusal:
        screen(files, committed=True)
    assert TOKEN not in str(refusal.value)
    screen(files, committed=True, public_keys=["app.js"])
