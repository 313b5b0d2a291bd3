// The parts of the HTTP API's objects that the page reads; /openapi.json has them whole.

interface List<T> {
  data: T[];
  next: string | null;
}

interface Session {
  key: string | null;
  language: "en" | "ko";
  makes_images: boolean;
  makes_speech: boolean;
  max_body_bytes: number;
}

interface Conversation {
  id: string;
  name: string | null;
  title: string;
  model: string | null;
  updated_at: string;
  messages: number;
}

interface Match {
  conversation: string;
  title: string;
  id: string;
  text: string;
  created_at: string;
}

interface MediaLink {
  type: string;
  name: string;
  mime: string;
  bytes: number;
  url: string;
}

interface Message {
  id: string;
  seq: number;
  role: string;
  name: string | null;
  text: string;
  html?: string;
  status: string;
  interrupted: boolean;
  parts: { type: string; name?: string; reason?: string; text?: string }[];
  media: MediaLink[];
  usage: {
    prompt_tokens: number;
    completion_tokens: number;
    total_tokens: number;
    cached_tokens: number;
  } | null;
  model: string | null;
  created_at: string;
  turn?: {
    state: "running" | "done" | "stopped" | "failed";
    error: string | null;
    replaces: string | null;
    shortfalls: Shortfall[];
  };
}

interface Shortfall {
  name: string;
  whole: boolean;
  reason: string;
}

interface Reading {
  name: string;
  unit: "seconds" | "pages";
  done: number;
  total: number;
}

interface Answer {
  text: string;
  report: TurnReport;
}

interface TurnReport {
  attachments: { name: string; detected: string | null; actions: string[]; error: string | null }[];
  recalled: { conversation: string; id: string }[];
  summarized: number;
  tokens: Record<"system" | "summary" | "recent" | "recall" | "new" | "saved", number>;
  cost_usd: number | null;
  timings_ms: Record<string, number>;
  notes: string[];
  cut_short?: string;
}

interface SeenPart {
  type: "transcript" | "description" | "ocr" | "text" | "label" | "image" | "file";
  text: string | null;
  bytes: number | null;
  url: string | null;
}

interface SeenFile {
  original: MediaLink;
  parts: SeenPart[];
  error: string | null;
}

interface Inspection {
  report: TurnReport;
  files: SeenFile[];
  passages: SeenFile[];
  resent: MediaLink[];
  summary: string | null;
  recalled: ({
    conversation: string;
    title: string;
    id: string;
    text: string;
    created_at: string;
  } | null)[];
}

interface Spent {
  day: string;
  person: string;
  model: string;
  calls: number;
  total_tokens: number;
  cost_usd: number | null;
}

interface UsageCharts {
  data: Spent[];
  models: string[];
  tokens_svg: string;
  cost_svg: string | null;
}

interface ChannelRow {
  name: string;
  state: "running" | "down" | "standby" | "misconfigured";
  detail: string | null;
  failed: { chat: string; cause: string }[];
}

interface Fact {
  id: string;
  text: string;
  state: "current" | "spare" | "replaced";
  speaker: string | null;
  created_at: string;
  conversation: string;
  title: string;
  message: string;
}

interface Evidence {
  path: string;
  found: boolean;
  text: string | null;
  page: number | null;
  box: [left: number, top: number, right: number, bottom: number] | null;
}

interface Extracted {
  value?: unknown;
  evidence?: Evidence[];
  notes?: string[];
}

type Limits = Record<"requests_per_minute" | "daily_tokens" | "daily_cost_usd", number | null>;

interface Key {
  name: string;
  created_at: string;
  revoked_at: string | null;
  limits: Limits;
  user_limits: Limits;
}

interface EndUser {
  user: string;
  updated_at: string | null;
  conversations: number;
  bytes: number;
}

// The page's own.

interface Draft {
  text: string;
  files: File[];
}

interface Asked extends Draft {
  replaces?: Message;
}

interface Sending extends Draft {
  /** The id of the question before it. */
  before: string | null;
  isRetry: boolean;
}

interface Recipe {
  schema: string;
  model: string;
}

interface Row extends Extracted {
  id: number;
  name: string;
  state: "idle" | "waiting" | "reading";
  /** What its value was read with. */
  recipe?: Recipe;
  error?: string;
  /** By JSON Pointer. */
  corrections: Record<string, unknown>;
}

interface Cell {
  column: string;
  path: string[];
  pointer: string;
  /** The value before any correction. */
  read: unknown;
  value: unknown;
  evidence: Evidence[];
  state: "found" | "unfounded" | "empty" | "corrected";
}

type Child = Node | string | false | null | undefined | Child[];
