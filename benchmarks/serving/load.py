"""A load generator light enough to share the machine, and the bare route that the bot is compared with."""

import asyncio
import hmac
import socket
import time
from dataclasses import dataclass

import uvicorn
from fastapi import FastAPI, Request, Response

CONNECTIONS = 32


@dataclass(frozen=True)
class Load:
    seconds: float
    latencies: list[float]

    @property
    def per_second(self) -> float:
        return len(self.latencies) / self.seconds


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def as_request(body: bytes, headers: dict[str, str]) -> bytes:
    lines = [f"{name}: {value}" for name, value in {**headers, "Content-Length": len(body)}.items()]
    return "\r\n".join(["POST /webhook HTTP/1.1", "Host: bot", *lines, "", ""]).encode() + body


def send(port: int, requests: list[bytes]) -> Load:
    """Each connection sends its next request as soon as the last is answered. Every answer must be 202."""
    waiting, latencies = iter(requests), []

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in waiting:
            sent = time.perf_counter()
            writer.write(request)
            answer = await reader.readuntil(b"\r\n\r\n")
            latencies.append(time.perf_counter() - sent)
            if not answer.startswith(b"HTTP/1.1 202"):
                raise RuntimeError(f"a delivery was answered with {answer!r}")
        writer.close()

    async def everything() -> None:
        await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))

    started = time.perf_counter()
    asyncio.run(everything())
    return Load(time.perf_counter() - started, latencies)


def serve_signature_only(listener: socket.socket, secret: str) -> None:
    app = FastAPI()

    @app.post("/webhook")
    async def receive(request: Request) -> Response:
        expected = "sha256=" + hmac.new(secret.encode(), await request.body(), "sha256").hexdigest()
        signed = hmac.compare_digest(expected, request.headers["x-hub-signature-256"])
        return Response(status_code=202 if signed else 401)

    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
