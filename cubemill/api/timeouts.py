"""Disconnects clients that have stopped sending their request or reading their response."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MIN_BYTES = 1024  # in each period, so that a byte now and then cannot hold a connection for ever


def idle_timeout_protocol(seconds: float) -> type[asyncio.Protocol]:
    """uvicorn's HTTP protocol with the idle timeout that it lacks. Time spent by the service does not count."""

    class IdleTimeoutProtocol(HttpToolsProtocol):
        _bytes_moved = 0
        _last_state: object = None

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._abort_if_idle()

        def connection_lost(self, exc: Exception | None) -> None:
            self._timer.cancel()
            super().connection_lost(exc)

        def data_received(self, data: bytes | memoryview) -> None:
            self._bytes_moved += len(data)
            super().data_received(data)

        def resume_writing(self) -> None:
            self._bytes_moved += _MIN_BYTES
            super().resume_writing()

        def _abort_if_idle(self) -> None:
            """Aborts the connection if it waits for the client as it did one period ago, and sets the next timer."""
            state = None
            if self._is_waiting_for_client():
                state = (self.cycle, self.transport.get_write_buffer_size())
            if state and state == self._last_state and self._bytes_moved < _MIN_BYTES:
                self.transport.abort()
            self._last_state = state
            self._bytes_moved = 0
            self._timer: asyncio.TimerHandle = self.loop.call_later(seconds, self._abort_if_idle)

        def _is_waiting_for_client(self) -> bool:
            if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
                return True
            return self.cycle.more_body and not self.flow.read_paused and not self.cycle.waiting_for_100_continue

    return IdleTimeoutProtocol
