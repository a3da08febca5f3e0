"""The synchronous interface."""

from __future__ import annotations

import builtins
import os
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, Self, TypedDict, Unpack, overload

from . import _calls
from .errors import MemcoreError
from .records import Changes, Fields, Filters, Hit, Path, Record, Time, Written


class Scope(TypedDict, total=False):
    """What a handle is bound to."""

    project: str
    """`default` unless named. One project for each end user keeps their memories apart."""
    include_global: bool
    all_projects: bool
    redact: bool
    """Whether secrets and `<private>` spans are removed before storing: true unless given."""
    zone: str
    """The time zone of dates in queries, as an IANA name."""


def _core_scope(
    project: str = "default",
    include_global: bool = False,
    all_projects: bool = False,
    redact: bool = True,
    zone: str | None = None,
) -> dict[str, Any]:
    return {
        "project": project,
        "global": include_global,
        "all": all_projects,
        "unredacted": not redact,
        "zone": zone,
    }


def _close(handle: int) -> None:
    # A forked child has no memory of its own to close.
    with suppress(MemcoreError):
        _calls.call(handle, "close", None)


class _Handle:
    """An open memory, which closes when nothing refers to it."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.close = weakref.finalize(self, _close, number)


def _onnx_runtime_folder() -> str | None:
    """The folder with the `onnxruntime` package's library, found without importing the package."""
    package = find_spec("onnxruntime")
    if package is None or not package.origin:
        return None
    return os.path.join(os.path.dirname(package.origin), "capi")


class Memory:
    """A memory, bound to one project. It may be shared between threads."""

    def __init__(self, handle: _Handle, scope: dict[str, Any]) -> None:
        self._handle = handle
        self._scope = scope

    @classmethod
    def open(
        cls,
        path: Path | None = None,
        *,
        model: str | None = None,
        embedder: _calls.Embedder | None = None,
        embedder_name: str = "custom",
        **scope: Unpack[Scope],
    ) -> Self:
        """Opens a data directory in this process: the user's own unless `path` names one.

        `model` is a hub name, a folder or "none". `embedder`, a function from texts to vectors,
        takes its place.
        """
        options = {
            "path": path,
            "model": model,
            "embedder": embedder and embedder_name,
            "runtime": _onnx_runtime_folder(),
        }
        core_scope = _core_scope(**scope)
        handle = _Handle(_calls.call(_calls.NO_HANDLE, "open", options))
        memory = cls(scope=core_scope, handle=handle)
        if embedder:
            thread = threading.Thread(
                target=_calls.serve_embedder, args=(handle.number, embedder), daemon=True
            )
            thread.start()
        return memory

    @classmethod
    def connect(
        cls,
        url: str | None = None,
        *,
        token: str | None = None,
        insecure: bool = False,
        **scope: Unpack[Scope],
    ) -> Self:
        """Connects to a team server, or without a `url` to the local service.

        The token defaults to MEMCORE_TOKEN.
        """
        options = {
            "url": url,
            "token": token,
            "insecure": insecure,
            "server": os.path.join(_calls.BIN_FOLDER, "memcore-mcp"),
        }
        handle = _Handle(_calls.call(_calls.NO_HANDLE, "connect", options))
        return cls(handle, _core_scope(**scope))

    def project(self, name: str) -> Self:
        """A handle that reaches the project of this name and no other.

        It costs nothing, and closes with this one.
        """
        return type(self)(self._handle, {**self._scope, "project": name, "all": False})

    def close(self) -> None:
        """Closes the memory. What was written is durable already."""
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Memory(project={self._scope['project']!r})"

    def call(self, operation: str, request: object = None) -> Any:
        """Makes any call of the HTTP API, such as `review` or `pack`, with plain values."""
        body = {"scope": self._scope, "request": request}
        return _calls.call(self._handle.number, operation, body)

    def _call_for_records(self, operation: str, request: object = None) -> builtins.list[Record]:
        return [Record(fields) for fields in self.call(operation, request)]

    def remember(self, text: str, **fields: Unpack[Fields]) -> Written:
        """Stores a record, durably."""
        draft = _calls.to_draft({"text": text, **fields})
        return Written(self.call("remember", draft))

    def remember_many(self, records: Iterable[str | Mapping[str, Any]]) -> builtins.list[Written]:
        """Stores several records, each a text or its fields, in one commit."""
        drafts = [_calls.to_draft(record) for record in records]
        return [Written(fields) for fields in self.call("remember_many", drafts)]

    def recall(
        self,
        query: str = "",
        *,
        limit: int = 10,
        now: Time | None = None,
        explain: bool = False,
        vector: Sequence[float] | None = None,
        **filters: Unpack[Filters],
    ) -> builtins.list[Hit]:
        """The records that bear on a query, the best first.

        With only a `vector`, they are the nearest ones.
        """
        request: dict[str, Any] = {
            "text": query,
            "limit": limit,
            "now": now,
            "explain": explain,
            "filter": _calls.to_filter(filters),
        }
        if vector is not None:
            request["vector"] = _calls.pack_vector(vector)
        return [Hit(fields) for fields in self.call("recall", request)]

    @overload
    def get(self, ids: int) -> Record: ...
    @overload
    def get(self, ids: Iterable[int]) -> builtins.list[Record]: ...
    def get(self, ids: int | Iterable[int]) -> Record | builtins.list[Record]:
        """The record with an id, or those with several."""
        if isinstance(ids, int):
            return self.get([ids])[0]
        return self._call_for_records("get", list(ids))

    def list(
        self, *, limit: int | None = None, offset: int = 0, **filters: Unpack[Filters]
    ) -> builtins.list[Record]:
        """The records that pass the filters, newest first."""
        request = {"limit": limit, "offset": offset, "filter": _calls.to_filter(filters)}
        return self._call_for_records("list", request)

    def timeline(self, id: int, *, before: int = 5, after: int = 5) -> builtins.list[Record]:
        """A record with those around it, oldest first."""
        return self._call_for_records("timeline", {"id": id, "before": before, "after": after})

    def sessions(
        self,
        *,
        branch: str | None = None,
        since: Time | None = None,
        limit: int = 20,
        offset: int = 0,
    ) -> builtins.list[dict[str, Any]]:
        """The sessions, the latest first, each with its goal and its outcome."""
        request = {"branch": branch, "since": since, "limit": limit, "offset": offset}
        return list(self.call("sessions", request))

    def session(self, id: str) -> dict[str, Any]:
        """One session, with its exchanges and its records."""
        return dict(self.call("session", id))

    def update(self, id: int, **changes: Unpack[Changes]) -> Written:
        """Changes a record. An old wording stays in its history."""
        return Written(self.call("update", {"id": id, **changes}))

    def supersede(self, id: int, by: int) -> Record:
        """Marks a record as replaced by another."""
        return Record(self.call("supersede", {"id": id, "by": by}))

    def forget(self, ids: int | Record | Iterable[int | Record]) -> builtins.list[int]:
        """Erases records, with what was derived from them. Returns the ids of all that went."""
        targets = [ids] if isinstance(ids, int | Record) else ids
        target_ids = [target.id if isinstance(target, Record) else target for target in targets]
        reply = self.call("forget", {"ids": target_ids})
        return list(reply["erased"])

    def import_(self, source: Path | Iterable[Record | Mapping[str, Any]]) -> dict[str, Any]:
        """Adds records, or a JSON Lines file of them, under new ids.

        Returns counts, and the new ids.
        """
        if isinstance(source, str | os.PathLike):
            return dict(self.call("import_file", source))
        request = {
            "records": [_calls.to_draft(record) for record in source],
            "keep_projects": self._scope["all"],
        }
        return dict(self.call("import", request))

    @overload
    def export(self) -> builtins.list[Record]: ...
    @overload
    def export(self, path: Path) -> int: ...
    def export(self, path: Path | None = None) -> builtins.list[Record] | int:
        """Every record of any status; or, written to a JSON Lines file, their number."""
        if path is None:
            return self._call_for_records("export")
        return int(self.call("export_file", path))

    def flush(self) -> None:
        """Waits until every record has its vector."""
        self.call("flush")

    def observe(
        self, events: Mapping[str, Any] | Iterable[Mapping[str, Any]], *, session: str = ""
    ) -> builtins.list[dict[str, Any]]:
        """Captures events such as `{"type": "prompt", "text": ...}`. Returns what came of each."""
        batch = [events] if isinstance(events, Mapping) else events
        request = [{"session": session, **event} for event in batch]
        return list(self.call("observe", request))

    def context(
        self,
        prompt: str | None = None,
        *,
        session: str | None = None,
        budget: int | None = None,
        limit: int | None = None,
        threshold: float | None = None,
    ) -> str:
        """What to put before the model for a prompt, or without one the session's brief.

        It may be empty.
        """
        request = {
            "moment": "start" if prompt is None else "prompt",
            "text": prompt or "",
            "session": session,
            "budget": budget,
            "limit": limit,
            "threshold": threshold,
        }
        block = self.call("context", request)
        return str(block["text"])

    def status(self) -> dict[str, Any]:
        """How much is stored, and whether the model works."""
        return dict(self.call("status"))
