-- Times are microseconds since the Unix epoch.

CREATE TABLE owners (
    id          TEXT PRIMARY KEY,
    key_name    TEXT NOT NULL,
    end_user    TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    UNIQUE (key_name, end_user)
) STRICT;

CREATE TABLE conversations (
    id          TEXT PRIMARY KEY,
    owner_id    TEXT NOT NULL REFERENCES owners (id) ON DELETE CASCADE,
    name        TEXT,
    title       TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    updated_at  INTEGER NOT NULL,
    -- Grows when a stored message changes; caches are checked against it.
    revision    INTEGER NOT NULL DEFAULT 0,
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
