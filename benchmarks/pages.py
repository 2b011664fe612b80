"""How quickly large runs open in Chromium, and what viewers cost a run: `python -m benchmarks.pages`.

The runs are real, and the model is a script on loopback.
"""

import asyncio
import re
import statistics
import time

import httpx2
import psutil

from benchmarks.rig import new_rig, require
from core.tasks import in_background
from tests.support.cli import edit, finish
from tests.support.model_server import Reply, call
from tests.support.served import Served, chromium

SUBTASKS, STEPS, OPENINGS = 1_000, 500, 5
VIEWERS, WATCHED_SUBTASKS, MODEL_SECONDS, PAIRS = 20, 60, 0.5, 3
FILES = {f"m{n}.txt": f"old {n}\n" * 20 for n in range(SUBTASKS)}
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def coder(request, delay=0):
    if request.role == "examiner":
        return Reply(call("submit_findings", findings=[]))
    if request.subtask == "long" and request.step < STEPS - 1:
        look = call("read_file", path=f"m{request.step}.txt")
        return Reply(look, reasoning="One more file to read before changing anything. " * 4)
    number = re.sub(r"\D", "", request.subtask) or "0"
    return Reply(edit(f"m{number}.txt", FILES[f"m{number}.txt"], "new\n"), finish(), delay=delay)


def plan_of(count):
    subtasks = [{"id": f"s{n}", "instruction": f"Renew m{n}.", "files": [f"m{n}.txt"]} for n in range(count)]
    return {"goal": f"Renew {count} files", "verify": ["test -e m0.txt"], "subtasks": subtasks}


def submit(served, plan):
    answer = served.owner.post("/api/runs", json={"plan": plan})
    require(answer.status_code == 202, answer.text)
    return answer.json()["id"]


def finished(served, run):
    served.owner.get(f"/api/runs/{run}/events")
    status = served.stopped(run)
    require(status["status"] == "done", f"the run is {status['status']}: {status['reason']}")
    return status


def opening(page, url, selector, count):
    """The first and the median time, from asking for the page to its first frame after loading."""
    seconds = []
    for _ in range(OPENINGS):
        page.goto("about:blank")
        page.goto(url)
        seconds.append(page.evaluate(PAINTED) / 1000)
        require(page.locator(selector).count() == count, f"{url} does not hold {count} of {selector}")
    return f"{statistics.median(seconds):.2f} s ({seconds[0]:.2f} s the first time)"


def large_pages(served):
    long = plan_of(1)
    long["subtasks"][0]["id"] = "long"
    wide, deep = (finished(served, submit(served, plan))["id"] for plan in (plan_of(SUBTASKS), long))
    with chromium() as browser:
        page = browser.new_page()
        page.goto(served.link)
        run = opening(page, f"{served.url}/runs/{wide}", ".lane .state.landed", SUBTASKS)
        print(f"A run of {SUBTASKS:,} subtasks opens in {run}; target: under 1 s")
        changes = opening(page, f"{served.url}/runs/{wide}/changes", "#changed-files li", SUBTASKS)
        print(f"Its changes to {SUBTASKS:,} files open in {changes}; target: under 1 s")
        steps = opening(page, f"{served.url}/runs/{deep}/subtasks/long", ".step > header > .end", STEPS)
        print(f"A transcript of {STEPS} steps opens in {steps}; target: under 1 s")


async def watch(served, run, updates):
    """As browsers elsewhere would: load the page, then follow its stream. Each counts its own `updates`."""

    async def view(client, viewer):
        await client.get(f"/runs/{run}")
        async with client.stream("GET", f"/runs/{run}", headers={"accept": "text/event-stream"}) as stream:
            async for line in stream.aiter_lines():
                updates[viewer] += line.startswith("data: ")

    async with httpx2.AsyncClient(base_url=served.url, headers=served.owner.headers, timeout=None) as client:
        await asyncio.gather(*(view(client, viewer) for viewer in range(len(updates))))


def watched(served, viewers):
    """The run's length, and the server's CPU time meanwhile."""
    server = psutil.Process(served.process.pid)
    run = submit(served, plan_of(WATCHED_SUBTASKS))
    began, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
    drivers = server.children()

    async def until_it_ends():
        updates = [0] * viewers
        async with in_background(watch(served, run, updates)):
            while any(driver.is_running() for driver in drivers):
                await asyncio.sleep(0.02)
            require(all(count > 2 for count in updates), "a viewer was not kept current")
            return time.perf_counter() - began

    seconds = asyncio.run(until_it_ends())
    used = sum(server.cpu_times()[:2]) - cpu
    finished(served, run)
    return seconds, used


def cost_of_viewers(rig, served):
    rig.script = lambda request: coder(request, MODEL_SECONDS)
    pairs = [[watched(served, viewers) for viewers in (0, VIEWERS)] for _ in range(PAIRS)]
    alone, viewed = (statistics.median(pair[side][0] for pair in pairs) for side in (0, 1))
    cpu = statistics.median(pair[1][1] for pair in pairs)
    print(
        f"{VIEWERS} viewers change a run of {WATCHED_SUBTASKS} subtasks from {alone:.2f} s to {viewed:.2f} s, "
        f"{viewed / alone - 1:+.1%}, for {cpu:.2f} s of the server's CPU; target: under 10%"
    )


def main():
    with new_rig(FILES, coder) as rig:
        rig.configure(limits={"steps": STEPS + 1, "patience": STEPS, "context_tokens": 20_000})
        with Served(rig) as served:
            cost_of_viewers(rig, served)
            rig.script = coder
            large_pages(served)


if __name__ == "__main__":
    main()
