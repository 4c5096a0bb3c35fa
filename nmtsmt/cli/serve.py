"""``nmtsmt serve``: model folders behind LibreTranslate's HTTP API."""

from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli import model_options as shared
from nmtsmt.cli import options as opt
from nmtsmt.core.errors import require_installed
from nmtsmt.server.limits import Limits

app = typer.Typer()


@app.command(cls=opt.FileListsCommand)
def serve(
    model: Annotated[list[Path], opt.value("DIR...", "Model folders, one for each language pair.")],
    host: Annotated[
        str, opt.value("ADDRESS", "Where to listen. Any but loopback needs an API key.")
    ] = "127.0.0.1",
    port: Annotated[int, opt.integer("The port; 0 takes a free one.", min=0, max=65535)] = 5000,
    api_key_file: Annotated[
        Path | None, opt.file("The key that requests need. Default: $NMTSMT_API_KEY, or none.")
    ] = None,
    system: Annotated[list[str] | None, opt.value("[PAIR:]NAME", shared.SYSTEM)] = None,
    glossary: Annotated[list[str] | None, opt.value("[PAIR:]FILE", shared.GLOSSARY)] = None,
    memory: Annotated[list[str] | None, opt.value("[PAIR:]FILE", shared.MEMORY)] = None,
    command: Annotated[list[str] | None, opt.value("[PAIR:]NAME=COMMAND", shared.COMMAND)] = None,
    endpoint: Annotated[
        list[str] | None, opt.value("[PAIR:]NAME=URL[,KEY=VALUE...]", "Where an LLM is.")
    ] = None,
    cache_answers: Annotated[
        bool, opt.flag("--cache-answers", "Keep LLMs' answers on disk, as translate does.")
    ] = False,
    protect: shared.Protect = None,
    no_checks: shared.NoChecks = False,
    max_characters: Annotated[
        int, opt.count("Characters in a request. More get 413.")
    ] = Limits.characters,
    max_queue: Annotated[
        int, opt.count("Requests that a model has at once. More get 429.")
    ] = Limits.queue,
    device: opt.Device = "auto",
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Translate over HTTP, with LibreTranslate's API.

    With several models, a PAIR such as es-pt says which of them a value is for.
    """
    packages = ("fastapi", "uvicorn", "httptools", "python_multipart", "py3langid")
    require_installed(*packages, extra="serve", purpose="The server")
    from nmtsmt.server import running
    from nmtsmt.server.access import Access, read_key
    from nmtsmt.server.options import setups

    access = Access(host, read_key(api_key_file))
    models = setups(
        model,
        system=system or (),
        glossary=glossary or (),
        memory=memory or (),
        command=command or (),
        endpoint=endpoint or (),
        cache_answers=cache_answers,
        device=device,
        threads=threads,
        protect=protect or (),
        checks=False if no_checks else None,
    )
    running.serve(models, access, port, Limits(max_characters, max_queue))
