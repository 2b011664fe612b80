"""Rewrites the events of journal version 2, which held plain JSON under class names, as typed and tagged ones."""

import json
import re
import sqlite3
from contextlib import suppress

from core.codec import Json, encode
from core.errors import UsageError
from core.old_baselines import upgraded
from core.verdict import TEST_CHANGE, Finding, digest_of
from supervisor.git.process import UNCONFIGURED, git
from supervisor.home import Home

_RENAMED = {
    "Opened": "context",
    "Said": "message",
    "Replied": "reply",
    "ToolRan": "tool",
    "Checked": "check",
    "Finished": "subtask finished",
}
_GIVEN_AT_THE_START = (
    *("id", "goal", "repo", "head", "base", "options", "settings", "author", "trace_id"),
    *("untracked", "tenant", "idempotency_key", "reasoning_currency"),
)
_EDITED_SCRIPT = re.compile(r"Subtask (\S+) changed (.*), which the checks run")
_ABOUT_A_SUBTASK = re.compile(r"[Ss]ubtask ([\w.-]*\w)")


def upgrade_events(db: sqlite3.Connection, home: Home) -> None:
    for (run,) in db.execute("SELECT id FROM runs").fetchall():
        _Upgrade(db, home).run(run)
    for table in ("inbox", "notices"):
        for number, kind, data in db.execute(f"SELECT rowid, kind, data FROM {table}").fetchall():
            tag, event = _without_context(kind, json.loads(data))
            db.execute(
                f"UPDATE {table} SET kind = ?, data = ? WHERE rowid = ?", (tag, json.dumps(event), number)
            )


def _without_context(kind: str, event: Json) -> tuple[str, Json]:
    """What needs no earlier event to be understood."""
    match kind:
        case "ToolRan":
            event["warnings"] = event.pop("cautions", [])
        case "Resumed":
            event = {"budget": event["options"].get("budget")}
        case "BaselineTaken":
            event = {
                "base": event["base"],
                "verify": event["verify"],
                "baseline": encode(upgraded(event["baseline"])),
            }
        case "RevisionEnded" if event["earlier"]:
            return "revision undone", {"status": event["earlier"]["run"]["status"], "reason": event["reason"]}
        case "RevisionEnded":
            return "revision kept", {}
        case "RevisionStarted":
            return _revision(event)
        case "HoldsReleased":
            return "noted", {"topic": "final gate", "text": "nothing is left to accept"}
    return _RENAMED.get(kind) or re.sub(r"(?<=.)([A-Z])", r" \1", kind).lower(), event


def _revision(event: Json) -> tuple[str, Json]:
    restarts = {
        name: {
            "hint": change["hint"],
            "model": change["model"],
            "replay": change["carry"],
            "replay_after": change["follows"],
            "kept_steps": change["fork"],
            "kept_base": change.get("base", ""),
        }
        for name, change in event["subtasks"].items()
        if "status" in change
    }
    if event["revision"]["kind"] == "update":
        return "update started", {"onto": event["run"]["tip"], "restarts": restarts}
    rebased = {name: change["commit"] for name, change in event["subtasks"].items() if name not in restarts}
    targets = [
        name for name in event["revision"]["must_finish"] if name in restarts and not restarts[name]["replay"]
    ]
    return "rerun started", {
        "targets": targets,
        "tip": event["run"]["tip"],
        "rebased": rebased,
        "restarts": restarts,
    }


class _Upgrade:
    """One run's events in order, with what later ones need to know of earlier ones."""

    def __init__(self, db: sqlite3.Connection, home: Home) -> None:
        self._db, self._home = db, home
        self._repo = self._base = ""
        self._codemods: set[str] = set()
        self._causes: dict[str, str] = {}  # the subtask that brought each hold's key
        self._judged: tuple[int, Json] = (0, {})

    def run(self, run: str) -> None:
        numbers = self._db.execute("SELECT seq FROM events WHERE run = ? ORDER BY seq", (run,)).fetchall()
        for (seq,) in numbers:
            kind, data = self._db.execute("SELECT kind, data FROM events WHERE seq = ?", (seq,)).fetchone()
            self._store(seq, *_without_context(kind, self._in_context(seq, kind, json.loads(data))))

    def _store(self, seq: int, tag: str, event: Json) -> None:
        self._db.execute("UPDATE events SET kind = ?, data = ? WHERE seq = ?", (tag, json.dumps(event), seq))

    def _in_context(self, seq: int, kind: str, event: Json) -> Json:
        match kind:
            case "RunCreated":
                self._repo, self._base = event["run"]["repo"], event["run"]["base"]
                event["run"] = {name: event["run"][name] for name in _GIVEN_AT_THE_START}
            case "RevisionStarted":
                self._base = event["run"].get("base", self._base)
            case "RevisionEnded" if event["earlier"]:
                self._base = event["earlier"]["run"]["base"]
            case "PlanAdopted" | "FannedOut":
                name = "subtasks" if kind == "PlanAdopted" else "batches"
                event[name] = [self._planned(subtask) for subtask in event[name]]
            case "Finished":
                return self._finished(event)
            case "GateJudged":
                event = self._gate_judged(event)
                self._judged = (seq, event)
            case "Asked" if event["kind"] == "hold":
                event["holds"] = self._asked_holds(event["text"])
        return event

    def _planned(self, old: Json) -> Json:
        if old["spec"].get("run"):
            self._codemods.add(old["id"])
        else:
            self._codemods.discard(old["id"])
        kept = {name: old[name] for name in ("spec", "position", "after", "parent", "awaits_trial")}
        return kept | {"approved": old["vetted"], "rests_on_all_before": old["fitted"]}

    def _finished(self, event: Json) -> Json:
        name: str = event["subtask"]
        self._causes = {key: self._causes.get(key, name) for key in event["holds"]} or self._causes
        event["holds"] = [self._hold(key, key, event["commit"]) for key in event["holds"]]
        event["rests_on_all_before"] = event.pop("fitted")
        event["made_by"] = "codemod" if name in self._codemods and not event["summary"] else "model"
        return event

    def _gate_judged(self, event: Json) -> Json:
        old = event["verdict"]
        holds = [self._hold(hold["key"], hold["text"], event["tip"]) for hold in old["holds"]]
        findings = [Finding("check", key, "refuse", old["output"]) for key in old["failures"][:1]]
        findings += [Finding("note", text, "note", text) for text in old["notes"]]
        findings += [Finding(TEST_CHANGE, "", "note", text) for text in old["test_changes"]]
        verdict = {
            "findings": encode(findings) + [hold["finding"] for hold in holds],
            "tallies": old["tallies"],
        }
        verdict["failed_checks"] = [
            tally["command"] for tally in old["tallies"] if tally["exit_code"] and old["failures"]
        ]
        return {"tip": event["tip"], "verdict": verdict, "holds": holds}

    def _asked_holds(self, question: str) -> list[Json]:
        """Some holds stood only in the question's words, so they are added to the verdict before it."""
        seq, judged = self._judged
        known = {hold["finding"]["text"] for hold in judged["holds"]}
        for text in re.findall(r"^- (.*)", question.partition(" said: ")[0], re.MULTILINE):
            script, subtask = _EDITED_SCRIPT.match(text), _ABOUT_A_SUBTASK.search(text)
            if text in known or not subtask:
                continue
            key = f"script:{script[2]}" if script else f"unproven:{subtask[1]}"
            self._causes[key] = subtask[1]
            judged["holds"].append(self._hold(key, text, judged["tip"]))
        self._store(seq, "gate judged", judged)
        return list(judged["holds"])

    def _hold(self, key: str, text: str, commit: str) -> Json:
        kind, _, place = key.partition(":")
        paths = () if kind == "unproven" else (place.partition("::")[0],)
        finding = Finding(kind, place, "hold", text, paths=paths)
        versions = [(self._version(self._base, path), self._version(commit, path)) for path in paths]
        return {
            "finding": encode(finding),
            "subtask": self._causes.get(key, ""),
            "digest": digest_of(finding, versions),
        }

    def _version(self, commit: str, path: str) -> str:
        # Without the private repository the run cannot go on anyway, but it can still be read.
        with suppress(UsageError, OSError):
            listed = git(
                self._home.store(self._repo), "ls-tree", commit, "--", path, env=UNCONFIGURED
            ).split()
            return f"{int(listed[0], 8)} {listed[2].decode()}" if listed else ""
        return ""
