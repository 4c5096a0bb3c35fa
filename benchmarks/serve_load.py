"""`serve` under many clients, beside `translate` on the same lines.

    python benchmarks/serve_load.py demo/model SOURCE [--system smt] [--seconds 60]

Each client has one connection, and asks for the next line as soon as it has its answer. Start-up
counts on neither side: `translate` is timed from its first block of output to its last. The server
gets SIGTERM while the clients wait. The exit code is 1 if any answer is missing or differs.
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import TemporaryFile

import psutil

from nmtsmt.system.description import BLOCK_LINES

NMTSMT = [sys.executable, "-m", "nmtsmt"]
SETTLED_SECONDS = 10


def translate(options, lines):
    """The translations, and the lines per second of wall and of CPU time."""
    found, moments = [], []
    with TemporaryFile() as source:
        source.writelines(f"{line}\n".encode() for line in lines)
        source.seek(0)
        command = [*NMTSMT, "translate", *options]
        with psutil.Popen(command, stdin=source, stdout=subprocess.PIPE) as process:
            for line in process.stdout:
                found.append(line.decode().removesuffix("\n"))
                if len(found) in (BLOCK_LINES, len(lines)):
                    moments.append((time.perf_counter(), sum(process.cpu_times()[:4])))
    if len(found) != len(lines):
        sys.exit("translate failed")
    return found, [(len(lines) - BLOCK_LINES) / (b - a) for a, b in zip(*moments, strict=True)]


class Load:
    """The clients speak HTTP themselves, since a library would take more CPU than the server."""

    def __init__(self, port, languages, pairs, texts):
        self.port, self.languages, self.pairs, self.texts = port, languages, cycle(pairs), texts
        self.counts, self.waits, self.stopping = Counter(), [], False

    async def client(self):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        while not self.stopping:
            sources, expected = zip(*islice(self.pairs, self.texts), strict=True)
            body, start = json.dumps({"q": sources, **self.languages}).encode(), time.perf_counter()
            writer.write(
                b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
                b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
            )
            try:
                head = await reader.readuntil(b"\r\n\r\n")
                length = int(re.search(rb"(?i)content-length: (\d+)", head)[1])
                found = json.loads(await reader.readexactly(length))["translatedText"]
            except (OSError, EOFError, KeyError):
                self.counts["failed"] += 1
                break
            self.waits.append(time.perf_counter() - start)
            self.counts["lines"] += len(found)
            self.counts["different"] += sum(a != b for a, b in zip(found, expected, strict=True))
            self.counts["after SIGTERM"] += self.stopping
        writer.close()

    async def run(self, server, clients, seconds):
        """Lines per second of wall and of CPU time, and each second's times and memory."""
        start, cpu, memory = time.perf_counter(), sum(server.cpu_times()[:4]), []
        running = asyncio.gather(*(self.client() for _ in range(clients)))
        for second in range(1, seconds + 1):
            await asyncio.sleep(start + second - time.perf_counter())
            spent = sum(server.cpu_times()[:4]) - cpu
            held = server.memory_info()
            sizes = {"memory": held.rss, "without mapped files": held.rss - held.shared}
            memory.append(({"wall": second, "CPU": spent}, sizes))
        self.stopping = True
        server.terminate()
        await running
        times = time.perf_counter() - start, sum(server.cpu_times()[:4]) - cpu
        return [self.counts["lines"] / spent for spent in times], memory


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("source", type=Path)
    parser.add_argument("--system")
    parser.add_argument("--threads", default="1")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--texts", type=int, default=1, help="lines in a request")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--repeat", type=int, default=1, help="copies of the file for translate")
    arguments = parser.parse_args()
    options = ["--model", os.fspath(arguments.model), "--threads", arguments.threads]
    options += ["--system", arguments.system] if arguments.system else []
    lines = arguments.source.read_text("utf-8").removesuffix("\n").split("\n") * arguments.repeat
    own = json.loads((arguments.model / "system.json").read_text())
    languages = {side: own[f"{side}_language"] for side in ("source", "target")}

    if len(lines) < 2 * BLOCK_LINES:
        parser.error(f"give at least {2 * BLOCK_LINES} lines, or --repeat them")
    expected, alone = translate(options, lines)

    command = [*NMTSMT, "serve", *options, "--port", "0"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            if not (ready := next((line for line in server.stderr if "Ready" in line), None)):
                sys.exit("the server did not start")
            pairs = zip(lines, expected, strict=True)
            load = Load(int(ready.rpartition(":")[2]), languages, pairs, arguments.texts)
            rates, memory = asyncio.run(load.run(server, arguments.clients, arguments.seconds))
            status = server.wait(60)
        finally:
            if server.is_running():
                server.kill()

    print(", ".join(f"{load.counts[k]} {k}" for k in ("lines", "failed", "different")))
    for clock, served, piped in zip(("wall", "CPU"), rates, alone, strict=True):
        print(f"lines/s of {clock} time: {served:.1f}, translate {piped:.1f}, {served / piped:.0%}")
    waits = sorted(load.waits)
    print(f"wait: median {waits[len(waits) // 2] * 1000:.0f} ms, longest {waits[-1] * 1000:.0f} ms")
    for clock, kind in product(("wall", "CPU"), memory[0][1]):
        if later := [sizes[kind] for times, sizes in memory if times[clock] >= SETTLED_SECONDS]:
            first = f"{later[0] / 2**20:.0f} MiB after {SETTLED_SECONDS} s of {clock} time"
            print(f"{kind}: {first}, then at most {max(later) / later[0] - 1:.1%} more")
    print(f"{load.counts['after SIGTERM']} requests answered after SIGTERM, exit code {status}")
    sys.exit(bool(status or load.counts["failed"] or load.counts["different"]))


if __name__ == "__main__":
    main()
