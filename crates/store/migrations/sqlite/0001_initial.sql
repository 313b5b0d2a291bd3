-- Times are microseconds since the Unix epoch.

CREATE TABLE owners (
    id          TEXT PRIMARY KEY,
    key_name    TEXT NOT NULL,
    end_user    TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    -- Numbers the writes to the search entries, so that a process loads only what is new.
    index_version  INTEGER NOT NULL DEFAULT 0,
    -- Grows when entries are deleted, which makes a process load them all again.
    index_epoch    INTEGER NOT NULL DEFAULT 0,
    UNIQUE (key_name, end_user)
) STRICT;

CREATE TABLE conversations (
    id          TEXT PRIMARY KEY,
    owner_id    TEXT NOT NULL REFERENCES owners (id) ON DELETE CASCADE,
    name        TEXT,
    title       TEXT NOT NULL,
    model       TEXT,
    created_at  INTEGER NOT NULL,
    updated_at  INTEGER NOT NULL,
    -- Grows when a stored message changes; caches are checked against it.
    revision    INTEGER NOT NULL DEFAULT 0,
    summarized_messages  INTEGER NOT NULL DEFAULT 0,
    summarized_tokens    INTEGER NOT NULL DEFAULT 0,
    UNIQUE (owner_id, name)
) STRICT;

CREATE TABLE messages (
    serial             INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id    TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    seq                INTEGER NOT NULL,
    id                 TEXT NOT NULL,
    role               TEXT NOT NULL,
    name               TEXT,
    parts              TEXT NOT NULL,
    status             TEXT NOT NULL,
    prompt_tokens      INTEGER,
    completion_tokens  INTEGER,
    total_tokens       INTEGER,
    cached_tokens      INTEGER,
    model              TEXT,
    created_at         INTEGER NOT NULL,
    UNIQUE (conversation_id, seq),
    UNIQUE (conversation_id, id)
) STRICT;

CREATE INDEX active_messages ON messages (conversation_id, seq) WHERE status = 'active';

CREATE TABLE turns (
    position         INTEGER PRIMARY KEY AUTOINCREMENT,
    id               TEXT NOT NULL UNIQUE,
    conversation_id  TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    idempotency_key  TEXT,
    state            TEXT NOT NULL CHECK (state IN ('queued', 'running', 'done', 'failed')),
    -- Also the fence: only the holder of the latest attempt may finish the turn.
    attempts         INTEGER NOT NULL DEFAULT 0,
    lease_until      INTEGER NOT NULL,
    -- The question waits here until its turn starts, so that it lands next to its answer.
    question_id      TEXT NOT NULL,
    question_parts   TEXT,
    reply_id         TEXT,
    report           TEXT,
    error            TEXT,
    created_at       INTEGER NOT NULL,
    UNIQUE (conversation_id, idempotency_key)
) STRICT;

CREATE INDEX open_turns ON turns (conversation_id, position) WHERE state IN ('queued', 'running');

CREATE INDEX summaries ON messages (conversation_id, seq) WHERE role = 'summary';

CREATE TABLE search_entries (
    serial    INTEGER PRIMARY KEY REFERENCES messages (serial) ON DELETE CASCADE,
    owner_id  TEXT NOT NULL,
    -- How the entry was made; empty while it is still to be made.
    method    TEXT NOT NULL DEFAULT '',
    version   INTEGER NOT NULL DEFAULT 0,
    entry     BLOB
) STRICT;

CREATE INDEX entries_by_method ON search_entries (owner_id, method);
CREATE INDEX entries_by_version ON search_entries (owner_id, version);

CREATE TABLE attachments (
    serial    INTEGER NOT NULL REFERENCES messages (serial) ON DELETE CASCADE,
    owner_id  TEXT NOT NULL,
    hash      TEXT NOT NULL,
    PRIMARY KEY (serial, hash)
) STRICT;

CREATE INDEX attachments_by_content ON attachments (owner_id, hash);

-- What an attachment says or shows; NULL until that is known.
CREATE TABLE media (
    owner_id   TEXT NOT NULL REFERENCES owners (id) ON DELETE CASCADE,
    hash       TEXT NOT NULL,
    reference  TEXT NOT NULL,
    text       TEXT,
    UNIQUE (owner_id, hash)
) STRICT;

CREATE INDEX unread_media ON media (owner_id) WHERE text IS NULL;

-- A model's reported tokens for each estimated one.
CREATE TABLE token_ratios (
    model  TEXT PRIMARY KEY,
    ratio  REAL NOT NULL
) STRICT;

-- Every call to a model. It holds no text, and outlives the conversation that it was for.
CREATE TABLE calls (
    owner_id            TEXT NOT NULL REFERENCES owners (id) ON DELETE CASCADE,
    purpose             TEXT NOT NULL,
    model               TEXT NOT NULL,
    prompt_tokens       INTEGER NOT NULL,
    completion_tokens   INTEGER NOT NULL,
    cached_tokens       INTEGER NOT NULL,
    cache_write_tokens  INTEGER NOT NULL,
    created_at          INTEGER NOT NULL
) STRICT;

CREATE INDEX calls_by_time ON calls (created_at);
