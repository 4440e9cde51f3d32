"""Cutting off clients that have stopped sending their request, or reading their reply."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_LEAST_BYTES = 1024  # so that a byte now and then does not hold a connection for ever


def impatient(seconds: float) -> type[asyncio.Protocol]:
    """uvicorn's protocol, which by itself would wait without end. Time that the service takes does not count."""

    class Impatient(HttpToolsProtocol):
        _moved = 0
        _awaited: object = None

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._look()

        def connection_lost(self, exc: Exception | None) -> None:
            self._next_look.cancel()
            super().connection_lost(exc)

        def data_received(self, data: bytes | memoryview) -> None:
            self._moved += len(data)
            super().data_received(data)

        def resume_writing(self) -> None:
            self._moved += _LEAST_BYTES
            super().resume_writing()

        def _look(self) -> None:
            awaited = (self.cycle, self.transport.get_write_buffer_size()) if self._is_clients_turn() else None
            if awaited and awaited == self._awaited and self._moved < _LEAST_BYTES:
                self.transport.abort()
            self._awaited, self._moved = awaited, 0
            self._next_look: asyncio.TimerHandle = self.loop.call_later(seconds, self._look)

        def _is_clients_turn(self) -> bool:
            if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
                return True
            return self.cycle.more_body and not self.flow.read_paused and not self.cycle.waiting_for_100_continue

    return Impatient
