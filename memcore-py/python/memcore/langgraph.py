"""A LangGraph store. It needs the extra `langgraph`."""

import json
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
)

from .aio import in_thread
from .memory import Memory
from .records import Hit, Record

# The core's limit on the hits of one search.
_MAX_HITS = 1000
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def _record_key(namespace: tuple[str, ...], key: str) -> str:
    return json.dumps([*namespace, key], ensure_ascii=False)


def _namespace_metadata(namespace: tuple[str, ...]) -> dict[str, Any]:
    """Metadata that every item in a namespace, or below it, has."""
    metadata: dict[str, Any] = {"langgraph": True}
    for depth, name in enumerate(namespace):
        metadata[f"namespace.{depth}"] = name
    return metadata


def _leaf_texts(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        for child in value.values():
            yield from _leaf_texts(child)
    elif isinstance(value, list | tuple):
        for child in value:
            yield from _leaf_texts(child)
    elif value is not None:
        yield str(value)


def _indexed_texts(op: PutOp, value: dict[str, Any]) -> Iterator[str]:
    """The parts of a value that a query can find: all, those at some paths, or none."""
    if op.index is None:
        yield from _leaf_texts(value)
    elif op.index:
        for path in op.index:
            yield from get_text_at_path(value, path)


def _matches_filter(value: Any, condition: object) -> bool:
    """A condition is a value to equal, a dict of operators, or a dict of conditions on fields."""
    if not isinstance(condition, dict):
        return bool(value == condition)
    if any(name in _OPERATORS for name in condition):
        try:
            return all(_OPERATORS[name](value, operand) for name, operand in condition.items())
        except TypeError:
            return False
    if not isinstance(value, dict):
        return False
    return all(_matches_filter(value.get(name), inner) for name, inner in condition.items())


def _matches_namespace(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    length = len(condition.path)
    if len(namespace) < length:
        return False
    start = 0 if condition.match_type == "prefix" else len(namespace) - length
    names = namespace[start : start + length]
    return all(pattern in ("*", name) for pattern, name in zip(condition.path, names, strict=True))


def _to_item(record: Record) -> SearchItem:
    *namespace, key = json.loads(record.key or "")
    return SearchItem(
        namespace=tuple(namespace),
        key=key,
        value=record.metadata["value"],
        created_at=record.created_at,
        updated_at=record.updated_at,
        score=record.score if isinstance(record, Hit) else None,
    )


class MemcoreStore(BaseStore):
    """Keeps each item as a record of `memory`, where a query finds it by words and by meaning."""

    supports_ttl = True

    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await in_thread(self.batch, ops)

    def _run(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return self._get(op)
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._list_namespaces(op)
        self._put(op)
        return None

    def _get(self, op: GetOp) -> Item | None:
        records = self.memory.list(key=_record_key(op.namespace, op.key))
        if not records:
            return None
        item = _to_item(records[0])
        return Item(
            value=item.value,
            key=item.key,
            namespace=item.namespace,
            created_at=item.created_at,
            updated_at=item.updated_at,
        )

    def _put(self, op: PutOp) -> None:
        key = _record_key(op.namespace, op.key)
        if op.value is None:
            # LangGraph deletes an item by putting `None`.
            records = self.memory.list(key=key, status=["active", "superseded", "archived"])
            self.memory.forget(records)
            return
        value = dict(op.value)
        expires_at = datetime.now(UTC) + timedelta(minutes=op.ttl) if op.ttl else None
        text = "\n".join(_indexed_texts(op, value)).strip()
        draft = {
            # A record must have a text, so an item with nothing to index has its key for one.
            "text": text or op.key,
            "key": key,
            "metadata": {**_namespace_metadata(op.namespace), "value": value},
            "expires_at": expires_at,
        }
        self.memory.remember_many([draft])

    def _search(self, op: SearchOp) -> list[SearchItem]:
        metadata = _namespace_metadata(op.namespace_prefix)
        end = op.offset + op.limit
        # A filter on values is applied here, so it needs more to choose from.
        limit = None if op.filter else end
        records: Sequence[Record]
        if op.query:
            max_hits = min(limit or _MAX_HITS, _MAX_HITS)
            records = self.memory.recall(op.query, limit=max_hits, metadata=metadata)
        else:
            records = self.memory.list(limit=limit, metadata=metadata)
        items = map(_to_item, records)
        matching = [item for item in items if _matches_filter(item.value, op.filter or {})]
        return matching[op.offset : end]

    def _list_namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        records = self.memory.list(metadata=_namespace_metadata(()))
        namespaces = {_to_item(record).namespace for record in records}
        conditions = op.match_conditions or ()
        matching = set()
        for namespace in namespaces:
            if all(_matches_namespace(namespace, condition) for condition in conditions):
                matching.add(namespace[: op.max_depth])
        return sorted(matching)[op.offset : op.offset + op.limit]
