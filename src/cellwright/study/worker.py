"""A local worker. It reads its scheduler's address and keys, and ends when its parent does."""

import asyncio
import json
import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress

import psutil
from distributed import Security, Worker


async def _serve(address: str, keys: dict[str, str]) -> None:
    security = Security(require_encryption=True, **keys)
    quiet = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    async with Worker(
        address, nthreads=1, security=security, host="127.0.0.1", memory_limit=0, **quiet
    ) as worker:
        worker.http_server.stop()
        await worker.finished()


def _end_with(parent: int) -> None:
    """Poll: on Windows, a thread that waits on a pipe would block the loading of libraries."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(0)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    logging.disable(logging.ERROR)
    if invitation := sys.stdin.readline():
        parent, address, keys = json.loads(invitation)
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
        asyncio.run(_serve(address, keys))
