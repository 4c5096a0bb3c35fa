from pathlib import Path

MAGIC: bytes
VERSION: int

class TableCompiler:
    def __init__(
        self,
        file_name: str,
        feature: str,
        phrases: bool,
        aligned: bool,
        width: int,
        buffer_bytes: int,
        threads: int,
        scratch: Path,
        /,
    ) -> None: ...
    @property
    def found_links(self) -> bool: ...
    def feed(self, block: bytes, /) -> bytes: ...
    def drain(self) -> bytes: ...
