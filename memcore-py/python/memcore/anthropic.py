"""A backend for Anthropic's memory tool. It needs the extra `anthropic`."""

import posixpath

from anthropic.lib.tools import BetaAbstractMemoryTool, ToolError
from anthropic.types import beta

from .memory import Memory
from .records import Record

_ROOT = "/memories"
# The metadata that tells this tool's records from the others.
_MARKER = {"memory_tool": True}


def _is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` itself, or below it."""
    return f"{path}/".startswith(f"{folder}/")


def _normalize(path: str) -> str:
    """The normal form of `path`. It raises if that is outside the root."""
    normalized = posixpath.normpath(path)
    if not _is_within(normalized, _ROOT):
        raise ToolError(f"The path {path} is outside {_ROOT}")
    return normalized


def _contents(record: Record) -> str:
    return "" if record.metadata.get("empty") else record.text


def _format_folder(path: str, files: dict[str, Record]) -> str:
    lines = [f"{len(_contents(record))}\t{name}" for name, record in files.items()]
    return "\n".join([f"Files in {path}:", *lines])


def _format_file(text: str, first_line: int, last_line: int) -> str:
    """The lines in a range, with their numbers, which start at 1. A last line of -1 is the end."""
    numbered = list(enumerate(text.split("\n"), start=1))
    start = max(first_line, 1) - 1
    end = None if last_line == -1 else last_line
    return "\n".join(f"{number:6}\t{line}" for number, line in numbered[start:end])


class MemoryTool(BetaAbstractMemoryTool):
    """Keeps each of the model's files as a record of `memory`, where `recall` finds it too."""

    def __init__(self, memory: Memory) -> None:
        super().__init__()
        self.memory = memory

    def _files_at(self, path: str) -> dict[str, Record]:
        """The file at `path`, or the files in that folder and below it."""
        folder = _normalize(path)
        files = {record.key or "": record for record in self.memory.list(metadata=_MARKER)}
        return {name: files[name] for name in sorted(files) if _is_within(name, folder)}

    def _require_files_at(self, path: str) -> dict[str, Record]:
        """Like `_files_at`, but it raises for the root, and where there is nothing."""
        files = {} if _normalize(path) == _ROOT else self._files_at(path)
        if not files:
            raise ToolError(f"There is no file or folder {path} inside {_ROOT}")
        return files

    def _read(self, path: str) -> str:
        records = self.memory.list(key=_normalize(path), metadata=_MARKER)
        if not records:
            raise ToolError(f"The file {path} does not exist")
        return _contents(records[0])

    def _write(self, path: str, text: str) -> str:
        # A record must have a text, so an empty file has its path for one.
        is_empty = not text.strip()
        written = self.memory.remember(
            path if is_empty else text,
            key=_normalize(path),
            source="assistant",
            metadata={**_MARKER, "empty": is_empty},
        )
        if written.redacted:
            return f"Saved {path}, without its {', '.join(written.redacted)}"
        return f"Saved {path}"

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        path = _normalize(command.path)
        files = self._files_at(path)
        is_file = path in files
        if not is_file and (files or path == _ROOT):
            return _format_folder(path, files)
        text = self._read(path)
        first_line, last_line = command.view_range or (1, -1)
        return _format_file(text, first_line, last_line)

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        path = _normalize(command.path)
        if path == _ROOT or any(name != path for name in self._files_at(path)):
            raise ToolError(f"{command.path} is a folder")
        return self._write(path, command.file_text)

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        text = self._read(command.path)
        count = text.count(command.old_str)
        if count != 1:
            raise ToolError(
                f"old_str must appear once in {command.path}, and appears {count} times"
            )
        return self._write(command.path, text.replace(command.old_str, command.new_str))

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        lines = self._read(command.path).splitlines()
        if not 0 <= command.insert_line <= len(lines):
            raise ToolError(f"insert_line must be from 0 to {len(lines)}")
        lines.insert(command.insert_line, command.insert_text.removesuffix("\n"))
        return self._write(command.path, "\n".join(lines) + "\n")

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        self.memory.forget(self._require_files_at(command.path).values())
        return f"Deleted {command.path}"

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        files = self._require_files_at(command.old_path)
        old_path = _normalize(command.old_path)
        new_path = _normalize(command.new_path)
        if new_path == _ROOT or self._files_at(new_path):
            raise ToolError(f"{command.new_path} exists already")
        for name, record in files.items():
            self._write(new_path + name.removeprefix(old_path), _contents(record))
        self.memory.forget(files.values())
        return f"Renamed {command.old_path} to {command.new_path}"

    def clear_all_memory(self) -> str:
        self.memory.forget(self._files_at(_ROOT).values())
        return "Deleted every file"
