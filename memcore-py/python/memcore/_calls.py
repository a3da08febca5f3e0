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

# ONNX Runtime reads this as it loads. By then the library has threads, and cannot set it safely.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

BIN_FOLDER = str(Path(__file__).with_name("bin"))
NO_HANDLE = 0
"""The handle for `open` and `connect`, which act on no memory."""

Embedder = Callable[[list[str]], Iterable[Sequence[float]]]

CANCELLED: ContextVar[Event | None] = ContextVar("cancelled", default=None)
"""Set once nobody waits for the calls of this context any more."""

_LIST_FILTERS = {"kind": "kinds", "tag": "tags", "status": "statuses"}


def _to_json_value(value: object) -> object:
    """Converts a value of a type that JSON lacks."""
    if isinstance(value, datetime):
        with_zone = value if value.tzinfo else value.astimezone()
        return with_zone.isoformat()
    if isinstance(value, date):
        return _to_json_value(datetime(value.year, value.month, value.day))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return list(value)
    raise errors.InvalidError(f"a {type(value).__name__} cannot be stored")


def _raise_if_cancelled() -> None:
    cancelled = CANCELLED.get()
    if cancelled and cancelled.is_set():
        raise errors.UnavailableError("the call was cancelled")


def call(handle: int, operation: str, body: object) -> Any:
    """Makes a call, and returns its reply or raises its error."""
    try:
        succeeded, reply = _native.call(
            BIN_FOLDER, handle, operation, body, _to_json_value, _raise_if_cancelled
        )
    except UnicodeEncodeError as error:
        raise errors.InvalidError(f"the text is not valid Unicode: {error.reason}") from None
    except (ValueError, OverflowError) as error:
        raise errors.InvalidError(str(error)) from None
    if succeeded:
        return json.loads(reply)
    raise errors.from_json(json.loads(reply))


def pack_vector(vector: Any) -> _native.Vector:
    """A vector in the form that is fastest to pass."""
    if hasattr(vector, "astype"):
        # A NumPy array is converted as a whole, not number by number.
        return _native.Vector(vector.astype("<f4", copy=False).tobytes())
    return _native.Vector(array("f", vector).tobytes())


def to_draft(record: str | Record | Mapping[str, Any]) -> Mapping[str, Any]:
    """A record to write, from its text or its fields."""
    if isinstance(record, str):
        return {"text": record}
    if isinstance(record, Record):
        return record.to_dict()
    fields = {}
    for name, value in record.items():
        # A project of `None` means a global record, so it is not left out.
        if value is not None or name == "project":
            # `global` is a keyword, so callers write `global_`.
            fields[name.removesuffix("_")] = value
    if "vector" in fields:
        fields["vector"] = pack_vector(fields["vector"])
    return fields


def to_filter(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword filters as the core's filter, where one kind, tag or status is a list of one."""
    fields = {}
    for name, value in keywords.items():
        if value is None:
            continue
        if name in _LIST_FILTERS:
            fields[_LIST_FILTERS[name]] = [value] if isinstance(value, str) else value
        else:
            fields[name] = value
    return fields


def serve_embedder(handle: int, embedder: Embedder) -> None:
    """Embeds what the core asks for, until the memory is closed.

    Each `embed` call delivers the result of one batch, and waits for the next batch.
    """
    result: dict[str, Any] = {}
    while (texts := call(handle, "embed", result)) is not None:
        try:
            result = {"vectors": [pack_vector(vector) for vector in embedder(texts)]}
        except Exception as error:  # noqa: BLE001 - the core reports it to whoever waits
            result = {"error": f"{type(error).__name__}: {error}"}
