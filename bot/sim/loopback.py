"""An ASGI application served from a thread."""

import socket
import threading

import uvicorn
from starlette.types import ASGIApp


class Loopback:
    """Holds its port from the start, so that the address is known before the application is made."""

    def __init__(self, port: int = 0) -> None:
        self._socket = socket.create_server(("127.0.0.1", port), backlog=512)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self._running: tuple[uvicorn.Server, threading.Thread] | None = None

    def serve(self, application: ASGIApp) -> None:
        config = uvicorn.Config(
            application,
            interface="asgi3",
            ws="none",
            log_config=None,
            access_log=False,
            # Closing an idle connection races with its next use.
            timeout_keep_alive=3600,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([self._socket],), name=self.url, daemon=True)
        thread.start()
        self._running = server, thread

    def close(self) -> None:
        if self._running:
            server, thread = self._running
            server.should_exit = True
            thread.join()
        self._socket.close()
