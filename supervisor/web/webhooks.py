"""Delivering notices, signed in the Standard Webhooks form, until each is accepted."""

import asyncio
import base64
import hmac
import itertools
import json
import logging
import time
from contextlib import closing

import httpx2

from supervisor.journal.events import Asked
from supervisor.journal.notices import SECRET_PREFIX, Notice, Notices
from supervisor.journal.reader import Reader
from supervisor.journal.state import ENDED
from supervisor.journal.team import Team
from supervisor.views.transcript import timestamp
from supervisor.web.site import Site

_POLL_SECONDS = 0.5
_POLLS_BETWEEN_SWEEPS = 10
_TIMEOUT_SECONDS = 10


async def deliver_notices(site: Site) -> None:
    with closing(Reader(site.home)) as reader:
        notices = Notices(reader)
        for poll in itertools.count():
            try:
                if poll % _POLLS_BETWEEN_SWEEPS == 0:
                    await asyncio.to_thread(notices.queue_interruptions)
                due = notices.due()
                errors = await asyncio.gather(*(_send(notice, _body(site, reader, notice)) for notice in due))
                for notice, error in zip(due, errors, strict=True):
                    await asyncio.to_thread(notices.record_try, notice, error)
            except Exception:
                # The notices are still queued, and later ones must not be stranded.
                logging.getLogger(__name__).exception("A round of webhook deliveries failed")
            await asyncio.sleep(_POLL_SECONDS)


def _body(site: Site, reader: Reader, notice: Notice) -> bytes:
    event = json.loads(notice.data)
    if notice.kind == Asked.tag:
        news = {
            "status": "waiting_human",
            "ask": {name: event[name] for name in ("key", "kind", "text", "subtask")},
        }
    else:
        tenant = Team(reader.db).tenant(notice.tenant) if notice.tenant else None
        news = {"status": event["status"], "reason": site.without_paths(event["reason"], tenant)}
    about = {"run": notice.run, "tenant": notice.tenant or None, "url": f"{site.url}/runs/{notice.run}"}
    kind = "run.ended" if news["status"] in ENDED else "run.needs_person"
    return json.dumps({"type": kind, "timestamp": timestamp(notice.ts), "data": about | news}).encode()


async def _send(notice: Notice, body: bytes) -> str:
    """What went wrong, or nothing."""
    now, key = str(int(time.time())), base64.b64decode(notice.secret.removeprefix(SECRET_PREFIX))
    signature = base64.b64encode(hmac.digest(key, f"{notice.id}.{now}.".encode() + body, "sha256")).decode()
    headers = {
        "content-type": "application/json",
        "webhook-id": notice.id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{signature}",
    }
    try:
        async with (
            asyncio.timeout(_TIMEOUT_SECONDS),
            httpx2.AsyncClient(timeout=None) as client,
            client.stream("POST", notice.url, content=body, headers=headers) as response,
        ):
            return "" if response.is_success else f"HTTP {response.status_code}"
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
        return type(error).__name__
