"""A session of Claude Code that fires its hooks and writes its transcript, as the client does."""

from datetime import UTC, datetime

from machine import json_lines

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected. "


class ClaudeSession:
    """Each method returns the context that the agent is given. Without `live`, no hook fires."""

    def __init__(self, machine, folder=None, *, name="s1", live=True):
        self.machine = machine
        self.name = name
        self.live = live
        self.launch_folder = folder or machine.shop
        self.cwd = self.launch_folder
        self.branch = "HEAD"
        self.transcript = machine.write_file(f"history/{name}.jsonl", "")
        self.lines = 0
        self.turn = None

    def hook(self, event, **fields):
        if not self.live:
            return ""
        return self.machine.hook(
            event,
            session=self.name,
            cwd=self.cwd,
            env={"CLAUDE_PROJECT_DIR": str(self.launch_folder)},
            transcript_path=str(self.transcript),
            prompt_id=self.turn,
            **fields,
        )

    def write(self, kind, content=None, **fields):
        self.lines += 1
        line = {
            "type": kind,
            "sessionId": self.name,
            "uuid": f"{self.name}-line-{self.lines}",
            "promptId": self.turn,
            "cwd": str(self.cwd),
            "gitBranch": self.branch,
            "timestamp": datetime.now(UTC).isoformat(),
            "message": {"content": content},
            **fields,
        }
        with self.transcript.open("a") as file:
            file.write(json_lines([line]))

    def prompt(self, text):
        self.turn = f"{self.name}-turn-{self.lines}"
        context = self.hook("UserPromptSubmit", prompt=text)
        self.write("user", text)
        return context

    def answer(self, text):
        self.write("assistant", [{"type": "text", "text": text}])
        return self.hook("Stop", last_assistant_message=text)

    def write_call(self, tool, arguments, block, **fields):
        """Writes a call and its result, and returns the call's id."""
        call_id = f"{self.name}-call-{self.lines}"
        call = {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
        self.write("assistant", [call])
        self.write("user", [{"type": "tool_result", "tool_use_id": call_id, **block}], **fields)
        return call_id

    def tool(self, tool, arguments, result, **fields):
        block = {"content": result.get("stdout", "")}
        call_id = self.write_call(tool, arguments, block, toolUseResult=result)
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": call_id}
        return self.hook("PostToolUse", tool_response=result, **call, **fields)

    def read(self, path, **fields):
        return self.tool("Read", {"file_path": str(path)}, {}, **fields)

    def edit(self, path):
        return self.tool("Edit", {"file_path": str(path)}, {})

    def bash(self, command, output=""):
        return self.tool("Bash", {"command": command}, {"stdout": output})

    def refuse(self, reason=None):
        ending = f"To tell you how to proceed, the user said:\n{reason}" if reason else "STOP."
        self.write_call(
            "Bash", {"command": "make"}, {"is_error": True, "content": REFUSED + ending}
        )

    def import_transcript(self):
        self.machine.run("import", self.transcript)
