"""LibreTranslate's routes."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from nmtsmt.server.access import Access
from nmtsmt.server.documents import Document, PlainText, versions
from nmtsmt.server.fields import Fields, order_of, parse_fields, texts_of
from nmtsmt.server.html import Html
from nmtsmt.server.limits import BODY_SECONDS, Limits, Refusal
from nmtsmt.server.models import Models
from nmtsmt.server.privacy import log_failure

_DISCARD_SECONDS = 5
_GONE = 499


class Api:
    """Each public method is a route: from a request's fields to the JSON of its answer."""

    def __init__(self, models: Models, access: Access, limits: Limits) -> None:
        self._models, self._access, self._limits = models, access, limits

    def app(self) -> FastAPI:
        """The ASGI application."""
        # FastAPI's telemetry would record addresses and the messages of exceptions.
        silent: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)
        app = FastAPI(openapi_url=None, redirect_slashes=False, telemetry=silent)
        for method, path, route in (
            ("POST", "/translate", self.translate),
            ("POST", "/detect", self.detect),
            ("GET", "/languages", self.languages),
            ("GET", "/frontend/settings", self.settings),
            ("GET", "/health", self.health),
        ):
            app.add_route(path, self._endpoint(route), [method])
        app.add_exception_handler(HTTPException, _no_such_route)
        if self._access.key:  # It is no cookie, so a page has it only if it was given it.
            everything = {f"allow_{what}": ["*"] for what in ("origins", "methods", "headers")}
            app.add_middleware(CORSMiddleware, **everything)  # type: ignore[arg-type]
        return app

    async def translate(self, fields: Fields) -> Any:
        texts, order = texts_of(fields, self._limits), order_of(fields)
        answer: dict[str, list[Any]] = {}
        pages = list(map(Html, texts)) if order.html else None
        if (source := order.source).lower() == "auto":
            words = [part for page in pages for part in page.parts] if pages else texts
            source, chance = await self._models.source_for("\n".join(words), order.target)
            answer["detectedLanguage"] = [_detection(source, chance)] * len(texts)
        found = [[text] for text in texts]
        if model := self._models.between(source, order.target):
            by_line = bool(model.setup.commands)
            documents: list[Document] = [*(pages or (PlainText(t, by_line) for t in texts))]
            parts = [part for document in documents for part in document.parts]
            lists = iter(await model.translate(parts, order.alternatives))
            found = [versions(d, list(islice(lists, len(d.parts)))) for d in documents]
        answer["translatedText"] = [own[0] for own in found]
        if order.alternatives:
            answer["alternatives"] = [own[1:] for own in found]
        return answer if isinstance(fields["q"], list) else {k: v[0] for k, v in answer.items()}

    async def detect(self, fields: Fields) -> Any:
        ranked = await self._models.detect("\n".join(texts_of(fields, self._limits)))
        first, *others = (_detection(*item) for item in ranked)
        return [first, *(other for other in others if other["confidence"])]

    async def languages(self, _: Fields) -> Any:
        return [
            {"code": code, "name": name, "targets": self._models.targets(code)}
            for code, name in self._models.names.items()
        ]

    async def settings(self, _: Fields) -> Any:
        sides = zip(("source", "target"), self._models.all[0].setup.pair, strict=True)
        return {
            "charLimit": self._limits.characters,
            "frontendTimeout": 500,
            "apiKeys": bool(self._access.key),
            "keyRequired": bool(self._access.key),
            "suggestions": False,
            "filesTranslation": False,
            "supportedFilesFormat": [],
            "language": {side: {"code": c, "name": self._models.names[c]} for side, c in sides},
        }

    async def health(self, _: Fields) -> Any:
        return {"status": "ok"}

    def _endpoint(
        self, route: Callable[[Fields], Awaitable[Any]]
    ) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            headers, unread = request.headers, request.method == "POST"
            try:
                self._access.check_sender(headers.get("host"), headers.get("origin"))
                if not unread:
                    return JSONResponse(await route({}))
                body, unread = await self._body(request), False
                kind = headers.get("content-type", "")
                fields = parse_fields(body, kind, request.scope["query_string"])
                self._access.check_key(fields.get("api_key"))
                return JSONResponse(await _while_connected(request, route(fields)))
            except ClientDisconnect:
                return Response(status_code=_GONE)
            except Refusal as refusal:
                wait = {"Retry-After": "1"} if refusal.status == 429 else None
                kind_of_answer = _EarlyAnswer if unread else JSONResponse
                return kind_of_answer({"error": str(refusal)}, refusal.status, wait)
            except Exception as error:
                log_failure("A request", error)
                return JSONResponse({"error": "The server failed. Its log says where."}, 500)

        return endpoint

    async def _body(self, request: Request) -> bytes:
        most, body = self._limits.body_bytes, bytearray()
        try:
            if int(request.headers.get("content-length", 0)) <= most:
                async with asyncio.timeout(BODY_SECONDS):
                    async for chunk in request.stream():
                        body += chunk
                        if len(body) > most:
                            break
                    else:
                        return bytes(body)
        except TimeoutError:
            raise Refusal(408, f"The body did not arrive within {BODY_SECONDS} s.") from None
        limit = f"{self._limits.characters:,} characters in {most:,} bytes"
        raise Refusal(413, f"The request is over the limit of {limit}. Send it in parts.")


async def _while_connected(request: Request, work: Awaitable[Any]) -> Any:
    """The work is cancelled if the client hangs up. The body must have been read."""
    task, hang_up = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    hang_up.add_done_callback(lambda _: task.cancel())
    try:
        return await task
    except asyncio.CancelledError:
        if hang_up.done():
            raise ClientDisconnect from None
        raise
    finally:
        hang_up.cancel()


class _EarlyAnswer(JSONResponse):
    """Sent at once. The rest of the body is discarded for a while before the connection closes.

    Otherwise a client that is still sending would see a broken pipe, and not the answer.
    """

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [*self.raw_headers, (b"connection", b"close")]
        await send({"type": "http.response.start", "status": self.status_code, "headers": headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with suppress(TimeoutError):
            async with asyncio.timeout(_DISCARD_SECONDS):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})


async def _no_such_route(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    message = f"{error.detail}. There are POST /translate, POST /detect and GET /languages."
    return JSONResponse({"error": message}, error.status_code, error.headers)


def _detection(language: str, chance: float) -> dict[str, Any]:
    return {"confidence": round(100 * chance, 1), "language": language}
