// The page's words in English and Chinese, and the preferences that choose how it reads.

const WORDS = /** @type {const} */ ({
  feed: ["Feed", "动态"],
  review: ["Review", "待审"],
  todos: ["Todos", "待办"],
  agent: ["Agent's view", "智能体视角"],
  health: ["Health", "状态"],
  reviewHelp: [
    "Keep what still holds, and retire what does not.",
    "保留仍然成立的，清理已经过时的。",
  ],
  todosHelp: ["What is left to do, from you and from your agents.", "你和智能体留下的待办事项。"],
  agentHelp: [
    "What will the agent see? These are the exact words.",
    "智能体会看到什么？下面就是原文。",
  ],
  healthHelp: [
    "How the memory is doing, what it costs, and how much it says.",
    "记忆的运行状况、开销和常用设置。",
  ],
  project: ["Project", "项目"],
  allProjects: ["All projects", "全部项目"],
  theme: ["Theme", "主题"],
  otherLanguage: ["中文", "English"],
  keys: ["/ search · j k move · 1–5 views", "/ 搜索 · j k 移动 · 1–5 切换"],
  offline: [
    "The service has stopped. Run “memcore ui” again.",
    "服务已停止，请重新运行“memcore ui”。",
  ],
  search: ["Search in any language; try “last week”", "用任何语言搜索，可以试试“上周”"],
  everything: ["Everything", "全部"],
  rule: ["Rule", "规则"],
  decision: ["Decision", "决定"],
  note: ["Note", "笔记"],
  todo: ["Todo", "待办"],
  turn: ["Message", "消息"],
  episode: ["Work", "工作"],
  summary: ["Summary", "总结"],
  user: ["you", "你"],
  assistant: ["agent", "智能体"],
  tool: ["tools", "工具"],
  anyone: ["Anyone", "任何来源"],
  anyTime: ["Any time", "任何时间"],
  day: ["Past day", "最近一天"],
  week: ["Past week", "最近一周"],
  month: ["Past month", "最近一月"],
  active: ["Active", "有效"],
  superseded: ["Superseded", "已取代"],
  archived: ["Archived", "已归档"],
  done: ["Done", "已完成"],
  global: ["global", "全局"],
  pinned: ["pinned", "已置顶"],
  session: ["Session", "会话"],
  saved: ["Outside a session", "会话之外"],
  more: ["Show more", "显示更多"],
  noRecords: ["Nothing is remembered yet", "还没有任何记忆"],
  noRecordsHelp: [
    "Run “memcore install” and work with your agent, or “memcore import” to read earlier sessions.",
    "运行“memcore install”后照常使用智能体，或用“memcore import”导入以往的会话。",
  ],
  noHits: ["Nothing matches", "没有匹配的记忆"],
  noHitsHelp: [
    "Try other words, fewer filters, or all projects.",
    "换个说法、减少筛选，或选择全部项目。",
  ],
  because: ["Found by", "命中原因"],
  words: ["its words", "关键词"],
  meaning: ["its meaning", "语义"],
  words_around: ["the messages around it", "上下文"],
  near_period: ["a date close by", "相近的日期"],
  in_period: ["its date", "日期"],
  speaker: ["its speaker", "发言人"],
  words_of_question: ["the question it answers", "它回答的问题"],
  edit: ["Edit", "编辑"],
  save: ["Save", "保存"],
  savedIt: ["Saved", "已保存"],
  cancel: ["Cancel", "取消"],
  close: ["Close", "关闭"],
  pin: ["Pin", "置顶"],
  unpin: ["Unpin", "取消置顶"],
  supersede: ["Supersede", "取代"],
  supersedeHelp: [
    "What holds now? The old record is kept, and can be restored.",
    "现在的说法是什么？旧记录会保留，可以恢复。",
  ],
  archive: ["Archive", "归档"],
  restore: ["Restore", "恢复"],
  forget: ["Forget", "彻底删除"],
  rewordHelp: [
    "These records stay, and lose that text:",
    "以下记录会保留，但其中的这段文字将被删除：",
  ],
  forgetHelp: ["These records will be erased for good:", "以下记录将被永久删除："],
  history: ["Earlier wordings", "以往的措辞"],
  sources: ["Drawn from", "来源"],
  replacedBy: ["Replaced by", "取代它的记录"],
  around: ["Around it", "前后的记录"],
  conflict: ["These may not both hold", "这两条可能互相矛盾"],
  copy: ["These say nearly the same", "这两条几乎相同"],
  file_gone: ["About a file that is gone", "相关文件已不存在"],
  unconfirmed: ["Nobody has confirmed this", "尚未确认"],
  new: ["New this week", "本周新增"],
  keep: ["Keep", "保留"],
  keepBoth: ["Keep both", "都保留"],
  keepNewer: ["Keep the newer", "保留较新的"],
  noConcerns: ["Nothing needs a look", "没有需要处理的记录"],
  noConcernsHelp: [
    "Likely conflicts, near copies and unconfirmed notes will appear here.",
    "可能的冲突、重复和未确认的笔记会显示在这里。",
  ],
  addTodo: ["Add a todo, and press Enter", "添加待办，按回车保存"],
  addTodoWhere: ["Choose a project to add a todo", "选择项目后即可添加待办"],
  noTodos: ["No open todos", "没有未完成的待办"],
  noTodosHelp: [
    "A todo is in every session's brief until it is done.",
    "待办在完成之前，会出现在每次会话的简报里。",
  ],
  oneProject: ["Choose a project", "请选择一个项目"],
  oneProjectHelp: [
    "An agent is told about the project that it works in.",
    "智能体只会得到它所在项目的记忆。",
  ],
  brief: ["When a session starts", "会话开始时"],
  forPrompt: ["When you send a prompt", "发送提示词时"],
  typePrompt: ["Type a prompt to see what comes with it", "输入提示词，看看会附带哪些记忆"],
  whilePaused: [
    "memcore is paused: agents are told nothing until you resume it.",
    "memcore 已暂停：恢复之前，智能体不会收到任何内容。",
  ],
  onlyOnce: [
    "A session is not told again what its brief or an earlier prompt already brought.",
    "简报或之前的提示词已经附带过的内容，同一会话不会再次收到。",
  ],
  silence: ["Nothing would be added.", "不会附带任何内容。"],
  told: ["What past sessions were told", "以往会话收到的内容"],
  noneTold: ["No session has been told anything yet.", "还没有会话收到过记忆。"],
  erased: ["These records have since been erased.", "这些记录已被删除。"],
  tokens: ["tokens", "token"],
  start: ["At the start", "开始时"],
  compacted: ["After compaction", "压缩之后"],
  subagent: ["To a subagent", "给子智能体"],
  prompt: ["With a prompt", "随提示词"],
  brief_and_prompt: ["With the first prompt", "随第一条提示词"],
  file: ["With a file", "打开文件时"],
  failure: ["After a failure", "命令失败后"],
  record: ["Record", "记录"],
  records: ["Records", "记录"],
  model: ["Embedding model", "向量模型"],
  ready: ["Ready", "就绪"],
  idle: ["Loads when needed", "用到时加载"],
  loading: ["Loading", "加载中"],
  fetching: ["Downloading", "下载中"],
  unavailable: ["Keywords only", "仅关键词"],
  unembedded: ["without a vector yet", "条尚无向量"],
  distiller: ["Distiller", "提炼器"],
  off: ["Off", "未开启"],
  callsToday: ["calls today", "次调用（今日）"],
  lastDays: ["The last 30 days", "最近 30 天"],
  distillerHelp: ["“memcore distil” sets one up", "可用“memcore distil”开启"],
  recorded: ["New records", "新增记录"],
  injected: ["Tokens injected", "注入的 token"],
  spent: ["Distiller tokens", "提炼器消耗的 token"],
  settings: ["Settings", "设置"],
  paused: ["Pause recording and recall", "暂停记录和回忆"],
  budget: ["Tokens in the brief", "简报的 token 上限"],
  memories: ["Memories for one prompt", "每条提示词附带的记忆数"],
  threshold: [
    "How clearly a memory must bear on a prompt (0 to 1)",
    "记忆与提示词的相关度门槛（0 到 1）",
  ],
  exclude: ["Excluded folders, one glob a line", "排除的文件夹，每行一个通配模式"],
});

/**
 * A preference. They are cookies because the port changes with each start, and local storage is kept by port.
 * @param {string} name
 */
export const preferred = (name) => document.cookie.match(`(?:^|; )memcore-${name}=(\\w+)`)?.[1];

/** @type {(name: string, value: string) => void} */
export const prefer = (name, value) => {
  document.cookie = `memcore-${name}=${value}; max-age=31536000; samesite=strict`;
};

export const language = (preferred("language") ?? navigator.language).startsWith("zh")
  ? "zh"
  : "en";

/** @type {(name: string) => string} */
export const t = (name) =>
  WORDS[/** @type {keyof typeof WORDS} */ (name)]?.[language === "zh" ? 1 : 0] ?? name;

/** @type {(count: number) => string} */
export const number = (count) => count.toLocaleString(language);

/** @type {(time: string) => string} */
export const moment = (time) =>
  new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["year", 525600],
  ["month", 43200],
  ["day", 1440],
  ["hour", 60],
  ["minute", 1],
];
const relative = new Intl.RelativeTimeFormat(language, { numeric: "auto" });

/** @param {string} time */
export function age(time) {
  const minutes = (Date.parse(time) - Date.now()) / 60000;
  const unit = UNITS.find(([, size]) => Math.abs(minutes) >= size);
  return unit
    ? relative.format(Math.trunc(minutes / unit[1]), unit[0])
    : relative.format(0, "second");
}
