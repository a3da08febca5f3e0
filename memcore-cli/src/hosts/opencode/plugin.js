// Written by `memcore install opencode`, and removed by `memcore uninstall opencode`.
import { spawnSync } from "node:child_process";

const LAUNCH = { program: "memcore", env: {} };
const HEADLESS = process.argv.slice(1).includes("run");
const TOOLS = new Set(["read", "edit", "multiedit", "write", "patch", "apply_patch", "bash"]);

/** @param {{ directory: string }} project */
export const Memcore = async ({ directory }) => {
  /** @type {Map<string, { parent?: string, title?: string, turn?: string, answer?: string, brief?: string }>} */
  const sessions = new Map();

  /** @param {string} id */
  const session = (id) => sessions.get(id) ?? sessions.set(id, {}).get(id) ?? {};

  /**
   * Runs the hook, and returns its context. It waits, since `opencode run` exits as its session idles.
   * @param {string} id
   * @param {string} name
   * @param {object} [fields]
   * @returns {string}
   */
  const hook = (id, name, fields) => {
    const owner = session(id).parent ?? id;
    const payload = {
      hook_event_name: name,
      session_id: owner,
      turn_id: session(owner).turn,
      cwd: directory,
      ...fields,
    };
    const { stdout } = spawnSync(LAUNCH.program, ["hook", "opencode"], {
      input: JSON.stringify(payload),
      env: { ...process.env, ...LAUNCH.env },
      encoding: "utf8",
      timeout: 3000,
    });
    return stdout?.endsWith("}\n")
      ? (JSON.parse(stdout).hookSpecificOutput?.additionalContext ?? "")
      : "";
  };

  return {
    /** @param {{ event: { type: string, properties: any } }} input */
    event: async ({ event: { type, properties } }) => {
      const { info, sessionID } = properties;
      if (type === "session.created" || type === "session.updated") {
        Object.assign(session(info.id), {
          parent: info.parentID,
          title: info.title.startsWith("New session") ? undefined : info.title,
        });
      } else if (type === "session.compacted") {
        session(sessionID).brief = hook(sessionID, "SessionStart", { source: "compact" });
      } else if (type === "session.idle" && !session(sessionID).parent) {
        const { answer, title } = session(sessionID);
        hook(sessionID, "Stop", { answer, title });
      } else if (type === "session.deleted") {
        sessions.delete(info.id);
      }
    },
    /** @type {(input: { sessionID: string }, output: { message: { id: string }, parts: any[] }) => Promise<void>} */
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const state = Object.assign(session(sessionID), { turn: message.id, answer: undefined });
      state.brief ??= hook(sessionID, state.parent ? "SubagentStart" : "SessionStart");
      const typed = parts
        .filter((part) => part.type === "text" && !part.synthetic)
        .map((part) => part.text);
      const text = state.parent
        ? ""
        : hook(sessionID, "UserPromptSubmit", { prompt: typed.join("\n"), headless: HEADLESS });
      // A change to the system prompt would void the provider's cache of the whole conversation.
      if (text)
        parts.push({
          id: `${parts.at(-1).id}m`,
          sessionID,
          messageID: message.id,
          type: "text",
          synthetic: true,
          text,
        });
    },
    /** @type {(input: { sessionID?: string }, output: { system: string[] }) => Promise<void>} */
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const brief = sessions.get(sessionID ?? "")?.brief;
      if (brief) system.push(brief);
    },
    /** @type {(input: { sessionID: string }, output: { text: string }) => Promise<void>} */
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      session(sessionID).answer = text;
    },
    /** @type {(input: { tool: string, sessionID: string, callID: string, args: object }, output: any) => Promise<void>} */
    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      if (!TOOLS.has(tool)) return;
      const ran = tool === "bash" ? { output: result.output, exit: result.metadata?.exit } : {};
      const text = hook(sessionID, "PostToolUse", {
        tool_name: tool,
        tool_input: args,
        tool_use_id: callID,
        ...ran,
      });
      if (text) result.output += `\n\n${text}`;
    },
  };
};
