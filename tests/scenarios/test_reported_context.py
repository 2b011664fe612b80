"""The context that a transcript reports for a reply is what the server was sent."""

import pytest

from tests.support.cli import edit, finish, in_turn, write
from tests.support.forked import task
from tests.support.model_context import assert_reported_as_sent
from tests.support.model_server import Failure, Reply, call


@pytest.mark.parametrize("protocol", ["openai", "anthropic", "openai-responses"])
def test_through_errors_a_pause_and_a_compaction(oxherd, protocol):
    oxherd.configure(protocol)
    answers = [
        Reply(call("read_file", path="b.txt"), edit("a.txt", "missing", "x"), text="Look.", reasoning="Hmm."),
        Reply(text="Only words: 好"),
        Failure(401, {"error": {"message": "The key has expired"}}),
        Reply(write("a.txt", "A\n"), reasoning="Now write."),
        Failure(400, {"error": {"message": "prompt is too long"}}),
        Reply(call("read_file", path="a.txt")),
        Reply(finish()),
    ]
    oxherd.script = in_turn(a=answers)
    oxherd.run(task("a"), code=3)
    oxherd("resume", "last")
    asked = zip(oxherd.requests("coder"), answers, strict=True)
    assert_reported_as_sent(oxherd, [request for request, answer in asked if isinstance(answer, Reply)])
