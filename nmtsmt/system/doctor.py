"""What is installed, what is missing, and how to get it."""

import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import TemporaryDirectory

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import NmtsmtError
from nmtsmt.core.process import run_program
from nmtsmt.moses_wrappers.installation import DECODER, HOW_TO_GET, Moses, find_moses
from nmtsmt.smt.ini import default_ini, write_ini

_REINSTALL = "Install nmtsmt again from its checkout: pip install ."
_REQUIRED = ("numpy", "sacrebleu", "sacremoses", "scikit-learn", "sil-thot", "subword-nmt", "torch")
_KERNELS = (
    "checks._digits",
    "checks._letters",
    "core._nbest_text",
    "metrics._pairwise",
    "metrics._reference_counts",
    "metrics._ter",
    "selection.combine._fusion",
    "smt.alignment._symmetrize",
    "smt.decoding._decoder",
    "smt.decoding._table_compiler",
    "smt.lm._estimate",
    "smt.lm._query",
    "smt.phrases._phrases",
    "tuning._optimizers",
)
_EXTRAS = {
    "cluster": ("Dask and Slurm", ("distributed", "dask-jobqueue", "cryptography")),
    "ctranslate2": ("Faster neural search", ("ctranslate2",)),
    "demo": ("The demo's corpus", ("Django", "plone.app.locales")),
    "hf": ("Hugging Face models, COMET and QE", ("transformers", "sentencepiece", "protobuf")),
    "ja": ("Japanese BLEU", ("mecab-python3", "ipadic")),
    "llm": ("LLM endpoints", ("httpx2",)),
    "serve": ("The server", ("fastapi", "uvicorn", "httptools", "python-multipart", "py3langid")),
    "wmt23": ("kNN-MT and the language filter", ("faiss-cpu", "fasttext-community")),
    "usmt": ("Unsupervised SMT", ("gensim",)),
}


@dataclass(frozen=True)
class Finding:
    """One thing that nmtsmt can use. If it is absent, ``detail`` says how to get it."""

    name: str
    present: bool
    detail: str
    required: bool = False


def examine() -> Iterator[Finding]:
    """Look at everything, the required parts first."""
    cores = available_cpus()
    yield Finding("Python", True, f"{platform.python_version()}, {cores} cores", required=True)
    yield _packages("Required packages", _REQUIRED, _REINSTALL, required=True)
    yield _kernels()
    for extra, (purpose, packages) in _EXTRAS.items():
        yield _packages(purpose, packages, f'From the nmtsmt checkout: pip install ".[{extra}]"')
    yield _moses()
    yield _marian()
    yield _gpus()


def _packages(name: str, packages: tuple[str, ...], remedy: str, required: bool = False) -> Finding:
    found, missing = [], []
    for package in packages:
        try:
            found.append(f"{package} {version(package)}")
        except PackageNotFoundError:
            missing.append(package)
    detail = f"Needs {', '.join(missing)}. {remedy}" if missing else ", ".join(found)
    return Finding(name, not missing, detail, required)


def _kernels() -> Finding:
    try:
        for module in _KERNELS:
            import_module(f"nmtsmt.{module}")
    except ImportError as error:
        return Finding("Compiled code", False, f"{error}. {_REINSTALL}", required=True)
    return Finding("Compiled code", True, "The built-in SMT engine and metrics", required=True)


def _moses() -> Finding:
    name = "Moses (smt.engine=moses)"
    try:
        moses = find_moses()
    except NmtsmtError as error:
        return Finding(name, False, str(error).removeprefix("Moses is needed, and "))
    try:
        _start_decoder(moses)
    except NmtsmtError as error:
        return Finding(name, False, f"{error}\n{HOW_TO_GET}")
    return Finding(name, True, str(moses.home))


def _start_decoder(moses: Moses) -> None:
    """A program that was built for another system is there, and fails only when it starts."""
    with TemporaryDirectory() as folder:
        (table := Path(folder, "table")).write_text("a ||| b ||| 1 1 1 1\n")
        write_ini(Path(folder, "moses.ini"), default_ini(table, None, [], 0))
        run_program([moses.program(DECODER), "-config", "moses.ini"], stdin=["a"], cwd=folder)


def _marian() -> Finding:
    name = "Marian (nmt.engine=marian)"
    try:
        from nmtsmt.nmt.marian.program import find_marian

        return Finding(name, True, " ".join(find_marian()))
    except (ImportError, NmtsmtError) as error:
        return Finding(name, False, str(error))


def _gpus() -> Finding:
    try:
        import torch
    except (ImportError, OSError) as error:
        return Finding("torch", False, f"{error}. {_REINSTALL}", required=True)
    if names := [torch.cuda.get_device_name(i) for i in range(torch.cuda.device_count())]:
        return Finding("GPU", True, ", ".join(names))
    cause = (
        "torch finds no CUDA device; check the NVIDIA driver."
        if torch.version.cuda
        else "This torch has no CUDA; https://pytorch.org/get-started/ has builds that do."
    )
    return Finding("GPU", False, f"{cause} Everything also runs on the CPU.")
