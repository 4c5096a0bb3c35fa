"""A Hugging Face model as a generator."""

from functools import partial
from pathlib import Path

from nmtsmt.nmt.engine import EngineName, pretrained_beam_search
from nmtsmt.nmt.settings import Device
from nmtsmt.system.generators.neural import Beams, Searching


class PretrainedGenerator(Searching):
    """It has its own tokeniser, and so reads and writes raw text."""

    def __init__(
        self,
        model: Path,
        beams: Beams,
        engine: EngineName = "torch",
        threads: int = 1,
        device: Device = "auto",
    ) -> None:
        from nmtsmt.nmt.huggingface.folder import load_folder

        search = pretrained_beam_search(load_folder(model, device), engine)
        super().__init__(partial(search, threads=threads), beams)
