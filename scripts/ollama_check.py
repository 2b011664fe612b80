"""Runs `oxherd` against a real Ollama server, over each protocol, and checks that it tells the truth.

The model is too small to refactor well, so a run may fail. What must hold is that the model's replies
arrive, the status agrees with the exit code and the branch, and nothing ends in a traceback.
"""

import argparse
import ast
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
import tomli_w

WEIGHTS = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MODEL = "oxherd-check"
CONTEXT = 8192
TEMPLATE = """<|im_start|>system
{{ .System }}
{{- if .Tools }}
These are your tools:
{{ range .Tools }}{{ json . }}
{{ end }}
You must answer with tool calls and no other text, in exactly this format:
<tool_call>[{"name": "func_name1", "arguments": {"argument1": "value1"}}]</tool_call>
{{- end }}<|im_end|>
{{ range .Messages }}
{{- if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}
{{- if .ToolCalls }}<tool_call>[{{ range .ToolCalls -}}
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{- end }}]</tool_call>{{ end }}<|im_end|>
{{ else if ne .Role "system" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ end }}
{{- end }}<|im_start|>assistant
"""
GOAL = "In greet.py, rename the function hello to greet."
FILES = {
    "greet.py": 'def hello():\n    return "hi"\n',
    "check.py": 'import greet\n\nassert (getattr(greet, "greet", None) or greet.hello)() == "hi"\n',
}
VERIFY = "python3 -B check.py"
DONE = "python3 -B -c \"import greet; assert greet.greet() == 'hi' and not hasattr(greet, 'hello')\""
PLAN = {
    "goal": GOAL,
    "verify": [VERIFY],
    "done": [DONE],
    "subtasks": [{"id": "rename", "instruction": GOAL, "files": ["greet.py"], "verify": [DONE]}],
}
EXIT_CODES = {"done": 0, "failed": 1, "paused": 3, "waiting_human": 3}
# A protocol, and whether the model plans or is handed the plan.
CASES = {
    "openai": ("openai", False),
    "anthropic": ("anthropic", False),
    "openai-responses": ("openai-responses", False),
    "planner": ("openai", True),
}


def run(*command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return done.stdout


@contextmanager
def ollama(cache: Path) -> Iterator[dict[str, str]]:
    """A private server on a free loopback port. Yields the environment in which its client finds it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    env = {"PATH": os.environ["PATH"], "HOME": str(cache), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    with (cache / "server.log").open("w") as log:
        server = subprocess.Popen(["ollama", "serve"], env=env, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 60
        while subprocess.run(["ollama", "list"], env=env, capture_output=True).returncode:
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"Ollama did not start. See {log.name}.")
            time.sleep(0.2)
        yield env
    finally:
        server.terminate()
        server.wait()


def create_model(cache: Path, env: dict[str, str], threads: int) -> None:
    modelfile = cache / "Modelfile"
    if f"{MODEL}-weights" not in run("ollama", "list", env=env):
        if not (cache / "weights" / "model.safetensors").exists():
            from huggingface_hub import snapshot_download

            wanted = ["config.json", "model.safetensors", "tokenizer*.json", "special_tokens_map.json"]
            snapshot_download(WEIGHTS, local_dir=cache / "weights", allow_patterns=wanted)
        print(f"Converting {WEIGHTS}; this happens once.", flush=True)
        modelfile.write_text("FROM ./weights\n")
        run("ollama", "create", f"{MODEL}-weights", "-q", "q8_0", "-f", modelfile, env=env)
    settings = {"num_ctx": CONTEXT, "num_thread": threads, "temperature": 0, "stop": "<|im_end|>"}
    parameters = "".join(f"PARAMETER {name} {value}\n" for name, value in settings.items())
    modelfile.write_text(f'FROM {MODEL}-weights\nTEMPLATE """{TEMPLATE}"""\n{parameters}')
    run("ollama", "create", MODEL, "-f", modelfile, env=env)


def prepare(folder: Path, protocol: str, host: str) -> None:
    repository = folder / "repo"
    for path in (repository, folder / "home"):
        path.mkdir(parents=True)
    for name, text in FILES.items():
        (repository / name).write_text(text)
    run("git", "init", "-q", cwd=repository)
    run("git", "add", ".", cwd=repository)
    identity = ("-c", "user.name=Oxherd", "-c", "user.email=oxherd@localhost")
    run("git", *identity, "commit", "-qm", "Start", cwd=repository)
    model = {"preset": "local", "protocol": protocol, "base_url": f"http://{host}/v1", "id": MODEL}
    config = {
        "models": {"daily": model | {"context": CONTEXT, "max_output": 120, "timeout": 900}},
        "limits": {"steps": 3, "retries": 0, "replans": 0},
    }
    (folder / "home" / "config.toml").write_text(tomli_w.dumps(config))
    (folder / "plan.toml").write_text(tomli_w.dumps(PLAN))


def faults_of(folder: Path, plans: bool) -> Iterator[str]:
    repository, env = folder / "repo", os.environ | {"OXHERD_HOME": str(folder / "home")}
    oxherd = Path(sys.executable).with_name("oxherd")
    task = [GOAL, "--verify", VERIFY, "--done", DONE, "--yes"] if plans else ["--plan", folder / "plan.toml"]
    ran = subprocess.run(
        [oxherd, "run", *task, "--json"],
        cwd=repository,
        env=env,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    (folder / "run.log").write_text(ran.stderr)
    if "Traceback" in ran.stderr or ran.returncode not in EXIT_CODES.values():
        yield f"the run crashed with exit code {ran.returncode}:\n{ran.stderr[-2000:]}"
        return
    status = json.loads(ran.stdout)
    rows = json.loads(run(oxherd, "cost", "last", "--json", cwd=repository, env=env))["rows"]
    used = {key: sum(row[key] for row in rows) for key in ("calls", "input_tokens", "output_tokens")}
    print(f"  status {status['status']}, exit code {ran.returncode}, {used}", flush=True)
    if EXIT_CODES.get(status["status"]) != ran.returncode:
        yield "the status and the exit code disagree"
    if status["status"] == "paused" or not all(used.values()):
        yield f"the model's replies did not all get through:\n{ran.stderr[-2000:]}"
    if status["status"] == "done" and not is_renamed(repository, status["branch"]):
        yield "the status is done, but the branch does not hold a working rename"
    if run("git", "status", "--porcelain", cwd=repository):
        yield "the checkout was changed"
    (folder / "transcript.txt").write_text(run(oxherd, "transcript", "last", cwd=repository, env=env))


def is_renamed(repository: Path, branch: str) -> bool:
    """Reads the result without running it, since a model wrote it."""
    try:
        module = ast.parse(run("git", "show", f"{branch}:greet.py", cwd=repository))
    except SyntaxError:
        return False
    functions = {node.name: ast.unparse(node) for node in module.body if isinstance(node, ast.FunctionDef)}
    return "hello" not in functions and "return 'hi'" in functions.get("greet", "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=CASES, help="default: all of them")
    parser.add_argument("--threads", type=int, default=0, help="for the model; default: Ollama's choice")
    parser.add_argument("--cache", type=Path, default=platformdirs.user_cache_path("oxherd-ollama-check"))
    options = parser.parse_args()
    if not shutil.which("ollama"):
        sys.exit("`ollama` is not on PATH. Install Ollama, then run this again.")
    cache = options.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    results, failed = Path(tempfile.mkdtemp(prefix="oxherd-ollama-")), False
    with ollama(cache) as env:
        create_model(cache, env, options.threads)
        for case in options.case or CASES:
            (protocol, plans), started = CASES[case], time.monotonic()
            print(case, flush=True)
            prepare(results / case, protocol, env["OLLAMA_HOST"])
            faults = list(faults_of(results / case, plans))
            print(f"  {'; '.join(faults) or 'truthful'} ({time.monotonic() - started:.0f} s)", flush=True)
            failed |= bool(faults)
    print(f"Logs and transcripts are in {results}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
