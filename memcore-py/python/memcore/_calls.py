"""Python's values as the core takes them, and the one way into it."""

import json
import os
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from datetime import date, datetime
from pathlib import Path
from threading import Event
from typing import Any

from . import _native, errors
from .records import Record

# ONNX Runtime reads this as it loads, by when the library has threads and cannot set it safely.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

PROGRAMS = str(Path(__file__).with_name("bin"))
Embedder = Callable[[list[str]], Iterable[Sequence[float]]]

ABANDONED: ContextVar[Event | None] = ContextVar("abandoned", default=None)
"""Set once nobody waits for the calls of this context any more."""

_PLURALS = {"kind": "kinds", "tag": "tags", "status": "statuses"}


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.astimezone()).isoformat()
    if isinstance(value, date):
        return _plain(datetime(value.year, value.month, value.day))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return list(value)
    raise errors.InvalidError(f"a {type(value).__name__} cannot be stored")


def _stop_if_abandoned() -> None:
    if (abandoned := ABANDONED.get()) and abandoned.is_set():
        raise errors.UnavailableError("the call was cancelled")


def call(handle: int, operation: str, body: object) -> Any:
    """Makes a call, and returns its reply or raises its error."""
    try:
        succeeded, reply = _native.call(
            PROGRAMS, handle, operation, body, _plain, _stop_if_abandoned
        )
    except UnicodeEncodeError as error:
        raise errors.InvalidError(f"the text is not valid Unicode: {error.reason}") from None
    except (ValueError, OverflowError) as error:
        raise errors.InvalidError(str(error)) from None
    if succeeded:
        return json.loads(reply)
    raise errors.from_json(json.loads(reply))


def packed(vector: Any) -> _native.Vector:
    """A vector in the form that is fastest to pass. NumPy's arrays are not read number by number."""
    floats = vector.astype("<f4", copy=False) if hasattr(vector, "astype") else array("f", vector)
    return _native.Vector(floats.tobytes())


def draft(given: str | Record | Mapping[str, Any]) -> Mapping[str, Any]:
    """A record to write, from its text or its fields."""
    if isinstance(given, str):
        return {"text": given}
    if isinstance(given, Record):
        return given.to_dict()
    fields = {
        name.removesuffix("_"): value
        for name, value in given.items()
        if value is not None or name == "project"
    }
    if "vector" in fields:
        fields["vector"] = packed(fields["vector"])
    return fields


def filters(given: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword filters as the core's, where one kind, tag or status is a list of one."""
    return {
        _PLURALS.get(name, name): [value] if name in _PLURALS and isinstance(value, str) else value
        for name, value in given.items()
        if value is not None
    }


def serve_embedder(handle: int, embedder: Embedder) -> None:
    """Embeds what the core asks for, until the memory is closed."""
    done: dict[str, Any] = {}
    while (texts := call(handle, "embed", done)) is not None:
        try:
            done = {"vectors": [packed(vector) for vector in embedder(texts)]}
        except Exception as error:  # noqa: BLE001 - the core reports it to whoever waits
            done = {"error": f"{type(error).__name__}: {error}"}
