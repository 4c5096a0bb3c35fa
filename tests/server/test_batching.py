"""Requests share batches without harming each other."""

import asyncio
import logging
import warnings

import pytest

from nmtsmt.server.batching import Lane
from nmtsmt.server.limits import Refusal
from nmtsmt.server.privacy import redacted_logs


def together(*requests):
    """The answers to requests that arrive at once, and the batches."""
    batches = []

    def work(asked):
        batches.append(texts := [text for text, _ in asked])
        if "bad" in texts:
            raise SystemExit(f"secret {texts}")
        return [[text.upper()] for text in texts]

    async def run():
        lane = Lane("a-b", lambda: work)
        asked = (lane.translate(texts, 0) for texts in requests)
        return await asyncio.gather(*asked, return_exceptions=True)

    return asyncio.run(run()), batches


def test_a_small_request_does_not_wait_for_a_large_one():
    large = [f"t{number}" for number in range(600)]
    answers, batches = together(large, ["a"], ["b", "c"])
    assert answers == [[[text.upper()] for text in large], [["A"]], [["B"], ["C"]]]
    assert list(map(len, batches)) == [250, 250, 103] and {"a", "b", "c"} < set(batches[0])


def test_a_batch_is_bounded_by_its_characters():
    assert len(together(["a" * 1000] * 9)[1][0]) == 4


def test_a_bad_request_fails_alone_and_its_rest_is_dropped(caplog):
    answers, batches = together(["a"], ["bad", *["x"] * 900], ["b"], ["c"] * 300)
    assert isinstance(refusal := answers.pop(1), Refusal) and refusal.status == 500
    assert answers == [[["A"]], [["B"]], [["C"]] * 300]
    assert set(batches[-1]) == {"c"}
    assert "SystemExit at test_batching.py" in caplog.text
    assert "secret" not in caplog.text + str(refusal)


@pytest.mark.filterwarnings("always")
def test_logs_lose_what_could_be_text(caplog):
    with redacted_logs():
        logging.getLogger("nmtsmt.llm").warning("%s. Trying again in %.0f s.", "secret", 12.0)
        logging.getLogger("library").error("secret", exc_info=ValueError("secret"))
        warnings.warn("secret", stacklevel=1)
    assert len(caplog.records) == 3 and caplog.messages[0] == "…. Trying again in 12 s."
    assert "secret" not in caplog.text
