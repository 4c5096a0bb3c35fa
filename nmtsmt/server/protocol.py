"""HTTP through httptools, which takes a third less time for a request than uvicorn's default."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from nmtsmt.server.limits import MAX_HEAD_BYTES


class BoundedHttp(HttpToolsProtocol):
    """httptools by itself gathers an address and headers of any length."""

    _pending = 0

    def data_received(self, data: bytes) -> None:
        self._pending += len(data)
        super().data_received(data)
        if self._pending > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The address and the headers are too long.")

    def on_body(self, body: bytes) -> None:
        self._pending = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._pending = 0
        super().on_message_complete()
