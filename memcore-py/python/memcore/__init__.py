"""Long-term memory for agents.

memory = Memory.open("./memory")
memory.remember("The staging database is read-only.")
memory.recall("can I write to staging?")
"""

from .aio import AsyncMemory
from .errors import (
    DamagedError,
    DeniedError,
    IncompatibleError,
    InvalidError,
    LimitError,
    MemcoreError,
    ModelError,
    NotFoundError,
    StorageError,
    UnavailableError,
)
from .memory import Memory
from .records import Hit, Record, Written

__all__ = [
    "AsyncMemory",
    "DamagedError",
    "DeniedError",
    "Hit",
    "IncompatibleError",
    "InvalidError",
    "LimitError",
    "MemcoreError",
    "Memory",
    "ModelError",
    "NotFoundError",
    "Record",
    "StorageError",
    "UnavailableError",
    "Written",
]
