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
}

interface Match {
  conversation: string;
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
  parts: { type: string; name?: string; reason?: string }[];
  media: MediaLink[];
  usage: {
    prompt_tokens: number;
    completion_tokens: number;
    total_tokens: number;
    cached_tokens: number;
  } | null;
  model: string | null;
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

// The page's own.

interface Draft {
  text: string;
  files: File[];
}

interface Asked extends Draft {
  replaces?: Message;
}

type Child = Node | string | false | null | undefined | Child[];
