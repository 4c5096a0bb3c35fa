import importlib
from pathlib import Path

import pytest


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return importlib.import_module("toy_steps")


@pytest.fixture
def work(tmp_path):
    return tmp_path / "work"


@pytest.fixture
def text(tmp_path):
    path = tmp_path / "input.txt"
    path.write_text("one\n")
    return path
