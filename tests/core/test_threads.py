import subprocess
import sys
import threading
import time

import pytest

from nmtsmt.core.threads import ThreadPool


def test_results_keep_their_order_and_calls_run_side_by_side():
    meeting, started = threading.Barrier(3, timeout=60), set()

    def add(a, b):
        meeting.wait()
        return a + b

    with ThreadPool(3, lambda: started.add(threading.current_thread())) as pool:
        assert list(pool.map(add, range(6), range(10, 99))) == [10, 12, 14, 16, 18, 20]
    assert len(started) == 3 and not any(thread.is_alive() for thread in started)


def test_an_error_reaches_the_caller_and_drops_the_waiting_calls():
    begun, ended = [], []

    def work(number):
        if not number:
            raise ValueError("first")
        begun.append(number)
        time.sleep(0.05)
        ended.append(number)

    with pytest.raises(ValueError, match="first"), ThreadPool(2) as pool:
        list(pool.map(work, range(1000)))
    assert sorted(begun) == sorted(ended) and len(ended) < 999


def test_a_pool_that_cannot_work_says_so():
    with pytest.raises(ValueError, match="at least one thread"):
        ThreadPool(0)
    with pytest.raises(ZeroDivisionError), ThreadPool(2, lambda: 1 / 0) as pool:
        list(pool.map(abs, range(4)))


# Raises at each point where Python looks for a signal, one after the other.
INTERRUPTED = """
import itertools, sys
from nmtsmt.core.threads import ThreadPool

for moment in itertools.count():
    events = itertools.count()

    def interrupt(frame, event, _):
        if event in ("call", "c_return") and next(events) == moment:
            raise KeyboardInterrupt

    try:
        with ThreadPool(2) as pool:
            sys.setprofile(interrupt)
            list(pool.map(abs, range(4)))
            sys.setprofile(None)
    except (KeyboardInterrupt, RuntimeError):  # An interrupted Condition raises the latter.
        continue
    if next(events) <= moment:
        print(moment)
        break
"""


def test_ctrl_c_at_any_moment_leaves_no_thread_to_wait_for():
    run = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, timeout=60)
    assert run.returncode == 0 and int(run.stdout) > 30, run.stderr
