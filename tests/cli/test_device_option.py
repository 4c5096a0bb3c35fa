"""``--device`` reaches every model of every command, also of those that are added later."""

import re
from copy import copy
from pathlib import Path

import pytest
import torch
from typer.main import get_command

import nmtsmt
from nmtsmt.cli.main import build_app

from .conftest import COMMANDS

ENCODED = "mbr --nbest x.nbest --utility embedding:encoder chrf"
MORE = [
    ENCODED,
    "score --nbest x.nbest --source src --l2r model/nmt",
    "nmt generate --model model/nmt model/nmt --sample top-p < src",
]
# A recipe has keys for its devices, and tests/server tries serve. The others load no neural model.
NOT_TRIED = {"run", "serve", "clean", "doctor", "tokenize", "detokenize"}


def flags_by_command(command=None, words=""):
    command = command or get_command(build_app())
    if not hasattr(command, "commands"):
        return {words.strip(): {flag for option in command.params for flag in option.opts}}
    inner = (flags_by_command(one, f"{words} {name}") for name, one in command.commands.items())
    return {name: flags for found in inner for name, flags in found.items()}


FLAGS = flags_by_command()
LINES = [*COMMANDS.values(), *MORE]


def command_of(line):
    return next(name for name in FLAGS if line.startswith(f"{name} "))


@pytest.fixture
def ready(desk):
    """Make what a command line needs, before any GPU is pretended."""

    def make(line):
        desk.run(f"{'drnmt' if line == ENCODED else line.split()[0]} --help")

    return make


def test_every_command_is_tried():
    assert set(FLAGS) - set(map(command_of, LINES)) == NOT_TRIED, "Add it to conftest.COMMANDS"


def test_only_one_function_chooses_a_device():
    package = Path(nmtsmt.__file__).parent
    asking = re.compile(r"cuda\.(is_available|device_count)|\.cuda\(\)")
    found = {file.name for file in package.rglob("*.py") if asking.search(file.read_text())}
    assert found == {"runtime.py", "gpus.py", "doctor.py"}


@pytest.mark.parametrize("line", LINES)
def test_nothing_looks_for_a_gpu_unless_the_option_allows_it(desk, ready, line, monkeypatch):
    ready(line)
    monkeypatch.setattr("nmtsmt.nmt.runtime._usable_gpus", lambda: pytest.fail("needs --device"))
    desk.result(line, *["--device", "cpu"] * ("--device" in FLAGS[command_of(line)]))


NEURAL = [
    line
    for line in LINES
    if "--device" in FLAGS[command_of(line)]
    and (line == ENCODED or command_of(line) not in ("mbr", "evaluate"))
]


@pytest.mark.parametrize("line", [*NEURAL, f"{COMMANDS['evaluate']} --comet absent"])
def test_cuda_without_a_gpu_stops(desk, ready, line, monkeypatch):
    ready(line)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    desk.stops(line.replace(" --", " --device cuda --", 1), "no GPU", "cpu or auto")


def test_comet_is_loaded_on_the_device(desk, monkeypatch):
    monkeypatch.setattr("nmtsmt.nmt.runtime._usable_gpus", lambda: pytest.fail("it was lost"))
    desk.stops(f"{COMMANDS['evaluate']} --comet ./absent --device cpu", "absent")
    desk.stops(f"{COMMANDS['mbr-nbest']} --utility comet:./absent --device cpu", "absent")


def test_a_system_without_a_neural_model_has_no_use_for_a_gpu(desk, monkeypatch):
    monkeypatch.setattr("nmtsmt.nmt.runtime._usable_gpus", lambda: 1)
    desk.stops("translate --model model --system smt --device cuda < src", "--device", "no effect")


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
        RuntimeError("CUDA error: out of memory\nCUDA kernel errors might be reported later"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("CUDA failed with error out of memory"),
        RuntimeError("cuBLAS failed with status CUBLAS_STATUS_ALLOC_FAILED"),
    ],
)
@pytest.mark.parametrize(
    ("line", "place"),
    [
        (COMMANDS["translate"], "nmtsmt.nmt.transformer.Transformer.encode"),
        (ENCODED, "nmtsmt.selection.pretrained.load_encoder"),
    ],
)
def test_a_full_gpu_gives_one_plain_message(desk, ready, monkeypatch, line, place, error):
    def fail(*_, **__):
        raise copy(error)  # The original would keep the models alive.

    ready(line)
    monkeypatch.setattr(place, fail)
    desk.stops(line, "the GPU has run out of memory", "set the device to cpu", status=1)


def test_another_fault_of_a_gpu_is_not_called_a_lack_of_memory(desk, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

    monkeypatch.setattr("nmtsmt.nmt.transformer.Transformer.encode", fail)
    with pytest.raises(RuntimeError, match="illegal"):
        desk.run("translate")
