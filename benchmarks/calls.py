"""Model calls for each subtask, and the part of a coder's prompt that every call pays for."""

import json

from benchmarks.peers.running import count_tokens
from benchmarks.renaming import GOAL, Rename, model
from benchmarks.rig import Row, new_rig


def calls():
    work = Rename(2)
    coded, codemod = work.subtasks()
    with new_rig(work.before, model()) as rig:
        plan = rig.plan(coded, codemod | {"run": "sed -i s/get_user/fetch_user/ {files}"}, goal=GOAL)
        rig.time_run("--plan", plan, expected=work.after)
        requests = rig.requests(coded["id"])
        others = len(rig.requests(codemod["id"]))
        body = requests[0].body
        tokens = count_tokens(body["messages"][0]["content"] + json.dumps(body["tools"]), rig)
    yield Row(
        "Model calls for a subtask that is right first time", "1", str(len(requests)), len(requests) == 1
    )
    yield Row("Model calls for a passing codemod", "0", str(others), others == 0)
    yield Row(
        "A coder's fixed prompt, with tool schemas", "at most 1,000 tokens", f"{tokens:,}", tokens <= 1000
    )
