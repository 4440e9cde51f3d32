"""Disconnects clients that have stopped sending their request or reading their response.

This extends a class of uvicorn's that is not public, so pyproject.toml allows only the minor version that was tested.
"""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# A proxy must be the one to close an idle connection, or it may send a request on one that is closing and answer 502.
KEEP_ALIVE_SECONDS = 150  # Caddy keeps one for 120
_MIN_BYTES = 1024  # in each period, so that a byte now and then cannot hold a connection for ever


def idle_timeout_protocol(seconds: float) -> type[asyncio.Protocol]:
    """uvicorn's HTTP protocol with the idle timeout that it lacks. Time spent by the service does not count."""

    class IdleTimeoutProtocol(HttpToolsProtocol):
        _bytes_moved = 0
        _last_state: object = None
        _is_in_request = False
        _idle_since = 0.0  # when it last had a request under way

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._idle_since = self.loop.time()
            self._abort_if_idle()

        def connection_lost(self, exc: Exception | None) -> None:
            self._timer.cancel()
            super().connection_lost(exc)

        def data_received(self, data: bytes | memoryview) -> None:
            self._bytes_moved += len(data)
            super().data_received(data)

        def on_message_begin(self) -> None:
            self._is_in_request = True
            super().on_message_begin()

        def on_message_complete(self) -> None:
            self._is_in_request = False
            self._idle_since = self.loop.time()
            super().on_message_complete()

        def on_response_complete(self) -> None:
            self._idle_since = self.loop.time()
            super().on_response_complete()

        def resume_writing(self) -> None:
            self._bytes_moved += _MIN_BYTES
            super().resume_writing()

        def _abort_if_idle(self) -> None:
            """Aborts the connection if it waits for the client as it did one period ago, and sets the next timer."""
            state = None
            if self._is_between_requests():
                # uvicorn's own limit starts only after a response, and any byte cancels it.
                if self.loop.time() - self._idle_since > KEEP_ALIVE_SECONDS:
                    self.transport.abort()
            elif self._is_waiting_for_client():
                state = (self.cycle, self.transport.get_write_buffer_size())
            if state and state == self._last_state and self._bytes_moved < _MIN_BYTES:
                self.transport.abort()
            self._last_state = state
            self._bytes_moved = 0
            self._timer: asyncio.TimerHandle = self.loop.call_later(seconds, self._abort_if_idle)

        def _is_between_requests(self) -> bool:
            has_responded = self.cycle is None or self.cycle.response_complete
            return has_responded and not self._is_in_request and not self.transport.get_write_buffer_size()

        def _is_waiting_for_client(self) -> bool:
            if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
                return True
            return self.cycle.more_body and not self.flow.read_paused and not self.cycle.waiting_for_100_continue

    return IdleTimeoutProtocol
