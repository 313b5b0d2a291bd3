ALTER TABLE conversations ADD COLUMN summarized_messages INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN summarized_tokens INTEGER NOT NULL DEFAULT 0;

CREATE INDEX summaries ON messages (conversation_id, seq) WHERE role = 'summary';

-- `index_version` numbers the writes to an owner's search entries, so that a process loads only
-- what is new. `index_epoch` grows when entries are deleted, which makes it load everything again.
ALTER TABLE owners ADD COLUMN index_version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE owners ADD COLUMN index_epoch INTEGER NOT NULL DEFAULT 0;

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

-- Calls that answer no message, such as summaries and descriptions. They hold no text.
CREATE TABLE background_calls (
    owner_id           TEXT NOT NULL REFERENCES owners (id) ON DELETE CASCADE,
    purpose            TEXT NOT NULL,
    model              TEXT NOT NULL,
    prompt_tokens      INTEGER NOT NULL,
    completion_tokens  INTEGER NOT NULL,
    cached_tokens      INTEGER NOT NULL,
    created_at         INTEGER NOT NULL
) STRICT;

-- A model's reported tokens for each estimated one.
CREATE TABLE token_ratios (
    model  TEXT PRIMARY KEY,
    ratio  REAL NOT NULL
) STRICT;

INSERT INTO search_entries (serial, owner_id)
SELECT m.serial, c.owner_id FROM messages m JOIN conversations c ON c.id = m.conversation_id;

INSERT OR IGNORE INTO attachments
SELECT m.serial, c.owner_id, part.value ->> 'hash'
FROM messages m JOIN conversations c ON c.id = m.conversation_id, json_each(m.parts) part
WHERE part.value ->> 'type' = 'media';

INSERT OR IGNORE INTO media (owner_id, hash, reference)
SELECT c.owner_id, part.value ->> 'hash', part.value
FROM messages m JOIN conversations c ON c.id = m.conversation_id, json_each(m.parts) part
WHERE part.value ->> 'type' = 'media';
