"""Shell commands that unpack a pinned release into the current folder, through each registry's usual client."""

UNPACK = "--strip-components=1 --no-same-owner"


def download_command(source: str, scratch: str) -> str:
    """`source` is the registry's name, a colon, and the release as that registry's client spells it."""
    registry, _, release = source.partition(":")
    clients = {"pypi": _pypi, "npm": _npm, "go": _go, "crates": _crates, "maven": _maven}
    return clients[registry](release, scratch)


def _pypi(release: str, scratch: str) -> str:
    name = release.partition("=")[0]
    return f"pip download -q --no-deps --no-binary {name} -d {scratch} {release} && tar -xf {scratch}/*gz {UNPACK}"


def _npm(release: str, scratch: str) -> str:
    return f"npm pack --silent --pack-destination {scratch} {release} && tar -xf {scratch}/*gz {UNPACK}"


def _go(release: str, _scratch: str) -> str:
    folder = f"$(go list -m -f '{{{{.Dir}}}}' {release})"
    return f'go mod download {release} && cp -R "{folder}/." . && chmod -R u+w .'


def _crates(release: str, _scratch: str) -> str:
    archive = f"${{CARGO_HOME:-$HOME/.cargo}}/registry/cache/*/{release.replace('@', '-')}.crate"
    return f'cargo info -q {release} && tar -xzf "$(ls {archive} | head -1)" {UNPACK}'


def _maven(release: str, scratch: str) -> str:
    """Maven publishes a project's code and its tests as two archives."""
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:unpack"
    unpack = f"mvn -q {goal} -DmarkersDirectory={scratch} -Dartifact={release}:jar"
    code = f"{unpack}:sources -DoutputDirectory=src/main/java"
    tests = f"{unpack}:test-sources -DoutputDirectory=src/test/java"
    return f"{code} && {tests}"
