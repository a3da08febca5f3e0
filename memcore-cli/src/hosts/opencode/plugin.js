// Written by `memcore install opencode`, and removed by `memcore uninstall opencode`.
import { spawnSync } from "node:child_process";

const LAUNCH = { program: "memcore", env: {} };
const HEADLESS = process.argv.slice(1).includes("run");
const TOOLS = new Set(["read", "edit", "multiedit", "write", "patch", "apply_patch", "bash"]);
const HOOK_TIMEOUT_MS = 3000;

/**
 * @typedef {object} Session
 * @property {string} [parent] The id of the session that started it, if it is a subagent's.
 * @property {string} [title]
 * @property {string} [turn] The id of the user's latest message.
 * @property {string} [answer] The assistant's latest text in that turn.
 * @property {string} [brief] The context from the session's start, for the system prompt.
 */

/**
 * The part of OpenCode's client that shows the user a line.
 * @typedef {object} Client
 * @property {{ showToast(request: object): Promise<unknown> }} [tui]
 */

/** Follows the sessions of one project, and runs a hook for their events. */
class Project {
  /**
   * @param {string} directory
   * @param {Client} [client]
   */
  constructor(directory, client) {
    this.directory = directory;
    this.client = client;
    /** @type {Map<string, Session>} */
    this.sessions = new Map();
  }

  /**
   * The session with this id, which is added if it is new.
   * @param {string} id
   */
  session(id) {
    let session = this.sessions.get(id);
    if (!session) {
      session = {};
      this.sessions.set(id, session);
    }
    return session;
  }

  /**
   * Runs the hook, and returns its context. It blocks, because `opencode run` exits as soon as its
   * session idles.
   * @param {string} sessionID
   * @param {string} eventName
   * @param {object} [fields]
   * @returns {string}
   */
  runHook(sessionID, eventName, fields) {
    // A subagent's events belong to its parent's session.
    const ownerID = this.session(sessionID).parent ?? sessionID;
    const payload = {
      hook_event_name: eventName,
      session_id: ownerID,
      agent_id: ownerID === sessionID ? undefined : sessionID,
      turn_id: this.session(ownerID).turn,
      cwd: this.directory,
      ...fields,
    };
    const { stdout } = spawnSync(LAUNCH.program, ["hook", "opencode"], {
      input: JSON.stringify(payload),
      env: { ...process.env, ...LAUNCH.env },
      encoding: "utf8",
      timeout: HOOK_TIMEOUT_MS,
    });
    const hasWholeReply = stdout?.endsWith("}\n");
    if (!hasWholeReply) return "";
    const reply = JSON.parse(stdout);
    if (reply.systemMessage && !HEADLESS) {
      const body = { message: reply.systemMessage, variant: "info" };
      this.client?.tui?.showToast({ body }).catch(() => {});
    }
    return reply.hookSpecificOutput?.additionalContext ?? "";
  }

  /** @param {{ event: { type: string, properties: any } }} input */
  async onEvent({ event }) {
    const { info, sessionID } = event.properties;
    if (event.type === "session.created" || event.type === "session.updated") {
      const session = this.session(info.id);
      session.title = info.title.startsWith("New session") ? undefined : info.title;
      session.parent = info.parentID;
    } else if (event.type === "session.compacted") {
      const session = this.session(sessionID);
      session.brief = this.runHook(sessionID, "SessionStart", { source: "compact" });
    } else if (event.type === "session.idle") {
      const { parent, answer, title } = this.session(sessionID);
      if (!parent) this.runHook(sessionID, "Stop", { answer, title });
    } else if (event.type === "session.deleted") {
      this.sessions.delete(info.id);
    }
  }

  /**
   * @param {{ sessionID: string }} input
   * @param {{ message: { id: string }, parts: any[] }} output
   */
  async onUserMessage({ sessionID }, { message, parts }) {
    const session = this.session(sessionID);
    session.turn = message.id;
    session.answer = undefined;
    session.brief ??= this.runHook(sessionID, session.parent ? "SubagentStart" : "SessionStart");
    if (session.parent) return;

    const prompt = parts
      .filter((part) => part.type === "text" && !part.synthetic)
      .map((part) => part.text)
      .join("\n");
    const context = this.runHook(sessionID, "UserPromptSubmit", { prompt, headless: HEADLESS });
    if (!context) return;
    // The context joins the message, because a change to the system prompt would void the
    // provider's cache of the whole conversation.
    parts.push({
      id: `${parts.at(-1).id}m`,
      sessionID,
      messageID: message.id,
      type: "text",
      synthetic: true,
      text: context,
    });
  }

  /**
   * @param {{ sessionID?: string }} input
   * @param {{ system: string[] }} output
   */
  async onSystemPrompt({ sessionID }, { system }) {
    const brief = this.sessions.get(sessionID ?? "")?.brief;
    if (brief) system.push(brief);
  }

  /**
   * @param {{ sessionID: string }} input
   * @param {{ text: string }} output
   */
  async onAssistantText({ sessionID }, { text }) {
    this.session(sessionID).answer = text;
  }

  /**
   * @param {{ tool: string, sessionID: string, callID: string, args: object }} input
   * @param {any} result
   */
  async onToolResult({ tool, sessionID, callID, args }, result) {
    if (!TOOLS.has(tool)) return;
    const commandFields =
      tool === "bash" ? { output: result.output, exit: result.metadata?.exit } : {};
    const context = this.runHook(sessionID, "PostToolUse", {
      tool_name: tool,
      tool_input: args,
      tool_use_id: callID,
      ...commandFields,
    });
    if (context) result.output += `\n\n${context}`;
  }
}

/** @param {{ directory: string, client?: Client }} input */
export const Memcore = async ({ directory, client }) => {
  const project = new Project(directory, client);
  return {
    event: project.onEvent.bind(project),
    "chat.message": project.onUserMessage.bind(project),
    "experimental.chat.system.transform": project.onSystemPrompt.bind(project),
    "experimental.text.complete": project.onAssistantText.bind(project),
    "tool.execute.after": project.onToolResult.bind(project),
  };
};
