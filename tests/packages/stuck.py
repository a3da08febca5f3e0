"""`stuck.py sync` or `stuck.py asyncio`: waits in a call for an embedder that never answers."""

import asyncio
import signal
import sys
import threading

from memcore import AsyncMemory, Memory


def embedder(texts):
    if texts == ["anything"]:
        print("embedding", flush=True)
        threading.Event().wait()
    return [[1, 0] for _ in texts]


# A process that is started in the background inherits that Ctrl-C is ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
with Memory.open("memory", embedder=embedder) as memory:
    memory.remember("Refunds need a receipt.")
    if sys.argv[1] == "sync":
        memory.recall("anything")
    else:
        asyncio.run(AsyncMemory(memory).recall("anything"))
