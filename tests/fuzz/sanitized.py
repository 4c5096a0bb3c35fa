"""Building the C++ modules with AddressSanitizer, UBSan and coverage, and loading those builds."""

import importlib.util
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import atheris
import nanobind

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/fuzz"

_NANOBIND = Path(nanobind.__file__).parent
_HEADERS = [ROOT, _NANOBIND / "include", _NANOBIND / "ext/robin_map/include"]
_COMPILE = ["g++", "-std=c++17", "-fPIC", "-fvisibility=hidden", "-c", "-MMD"]
_COMPILE += [f"-I{folder}" for folder in (*_HEADERS, sysconfig.get_path("include"))]
_CHECKS = [
    *("-Og", "-g1", "-D_GLIBCXX_ASSERTIONS", "-fsanitize-coverage=trace-pc"),
    *("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"),
    "-fno-sanitize=vptr",  # The runtime that atheris ships lacks this one check.
]


def build(modules):
    """Compile what has changed, and return the environment that Python needs to load it."""
    common = [
        _object(_NANOBIND / "src/nb_combined.cpp", ["-fno-strict-aliasing"]),
        _object(Path(__file__).with_name("coverage.cpp"), ["-O2"]),
    ]
    for module in modules:
        own = _object(ROOT / "nmtsmt" / f"{module.replace('.', '/')}.cpp", _CHECKS)
        subprocess.run(["g++", "-shared", own, *common, "-o", BUILD / f"{module}.so"], check=True)
    # The sanitizer must find the C++ library's exception functions when it starts.
    library = subprocess.check_output(["g++", "-print-file-name=libstdc++.so"], text=True).strip()
    return os.environ | {
        "LD_PRELOAD": f"{atheris.path()}/asan_with_fuzzer.so {library}",
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:malloc_context_size=0",
    }


def _object(source, flags):
    out = BUILD / f"{source.stem}.o"
    if out.exists():
        used = out.with_suffix(".d").read_text().replace("\\\n", " ").split()[1:]
        if all(Path(f).exists() and Path(f).stat().st_mtime < out.stat().st_mtime for f in used):
            return out
    print(f"Compiling {source.name}", file=sys.stderr)
    subprocess.run([*_COMPILE, *flags, source, "-o", out], check=True)
    return out


def load(modules):
    """Put the builds in the place of the usual modules."""
    for module in modules:
        spec = importlib.util.spec_from_file_location(f"nmtsmt.{module}", BUILD / f"{module}.so")
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])
