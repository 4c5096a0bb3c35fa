"""Finding Marian and running it."""

import os
import re
import shutil
import sys
from collections import deque
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from nmtsmt.core.errors import GpuMemoryError, MissingDependencyError, ProgramError, is_gpu_full
from nmtsmt.core.process import run_program
from nmtsmt.nmt.marian.options import Options
from nmtsmt.nmt.settings import Device
from nmtsmt.pipeline.gpus import driver_gpus

_ALLOWED = frozenset(
    """
    after-batches after-epochs beam-size clip-norm cost-type cpu-threads data-threads dec-depth
    devices dim-emb dim-vocabs disp-freq dropout-src dropout-trg early-stopping enc-depth
    exponential-smoothing input keep-best label-smoothing learn-rate log log-level
    lr-decay-inv-sqrt lr-report lr-warmup max-length max-length-crop max-length-factor maxi-batch
    maxi-batch-sort mini-batch mini-batch-words model models n-best normalize optimizer-delay
    optimizer-params overwrite pretrained-model quiet-translation right-left save-freq seed sigterm
    sync-sgd tempdir tied-embeddings tied-embeddings-all tied-embeddings-src train-sets
    transformer-dim-ffn transformer-dropout transformer-dropout-attention transformer-dropout-ffn
    transformer-ffn-activation transformer-heads type valid-freq valid-max-length valid-metrics
    valid-mini-batch valid-sets vocabs
    """.split()  # noqa: SIM905 - a list would take seventy lines.
)
# Marian gives a file name that ends in a pipe to the shell. So it sees no name of the user's: it
# runs in a folder of ours, on files that we named.
_PLAIN_VALUE = re.compile(r"[\w.][\w.+-]*")
_LAST_LINES = 12
# What `python -m pymarian` does, without the second that it spends importing download clients.
_PYMARIAN = "import sys, _pymarian; sys.exit(_pymarian.main(sys.argv[1:]))"


def find_marian() -> list[str]:
    """The command that starts Marian: the build in ``MARIAN_HOME``, pymarian, or ``marian``."""
    if home := os.environ.get("MARIAN_HOME"):
        for file in (Path(home, "marian"), Path(home, "build", "marian")):
            if file.is_file():
                return [str(file.absolute())]
        raise MissingDependencyError(
            f"MARIAN_HOME is {home}, which holds neither marian nor build/marian. "
            "Set it to the folder of a Marian build, or unset it to use pymarian."
        )
    if find_spec("_pymarian"):
        return [sys.executable, "-c", _PYMARIAN]
    if program := shutil.which("marian"):
        return [str(Path(program).absolute())]
    raise MissingDependencyError(
        'Marian is not installed. Run pip install ".[marian]" in the nmtsmt checkout '
        "(Linux x86-64), or set MARIAN_HOME to the folder of a Marian build."
    )


def uses_gpu(device: Device, replicas: int = 1) -> bool:
    """Whether Marian is to run on a GPU. Which build of torch is installed does not matter."""
    found = 0 if device == "cpu" else len(driver_gpus())
    if device == "cuda" and not found:
        raise MissingDependencyError(
            "The device is set to cuda, but there is no GPU. Set the device to cpu or auto."
        )
    if 0 < found < replicas:
        raise MissingDependencyError(
            f"{replicas} replicas need as many GPUs, and there are {found}. "
            "Lower nmt.training.replicas; the updates stay the same."
        )
    return found > 0


def device_options(gpu: bool, threads: int, replicas: int = 1) -> Options:
    """The first visible GPUs, or so many processors; on those, each thread is a replica."""
    if gpu:
        return {"data-threads": 1, "devices": tuple(range(replicas))}
    return {"data-threads": 1, "cpu-threads": max(threads, replicas)}


def run_marian(
    action: Literal["train", "decode", "score"],
    options: Options,
    folder: Path,
    *,
    stdout: Path | None = None,
    expect_lines: int | None = None,
    on_message: Callable[[str], None] | None = None,
) -> list[str]:
    """Run Marian in ``folder``, which holds every file that the options name.

    Return its last messages, for a caller that finds fault with the output.
    """
    last: deque[str] = deque(maxlen=_LAST_LINES)
    errors: deque[str] = deque(maxlen=_LAST_LINES)

    def receive(message: str) -> None:
        last.append(message)
        if "Error: " in message:
            errors.append(message)
        if on_message:
            on_message(message)

    try:
        run_program(
            [*find_marian(), action, *_arguments(options)],
            stdout=stdout,
            expect_lines=expect_lines,
            cwd=folder,
            # Marian has a graph for each thread, and its matrix library must not add more.
            env={"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"},
            on_message=receive,
            name="Marian",
        )
    except ProgramError as failure:
        if any(map(is_gpu_full, errors)):
            raise GpuMemoryError from None
        # A call stack follows the reason for an abort, and pushes it out of the last lines.
        if hidden := [f"  {line}" for line in errors if line not in str(failure)]:
            raise ProgramError("\n".join([str(failure), "Its errors:", *hidden])) from None
        raise
    return list(last)


def _arguments(options: Options) -> Iterator[str]:
    for name, value in options.items():
        if name not in _ALLOWED:
            raise ValueError(f"--{name} is not among the options that Marian may be given")
        if value is not False:
            yield f"--{name}"
        if not isinstance(value, bool):
            for text in map(str, value if isinstance(value, tuple) else [value]):
                if not _PLAIN_VALUE.fullmatch(text):
                    raise ValueError(f"--{name} {text!r} is not a number or a plain name")
                yield text
