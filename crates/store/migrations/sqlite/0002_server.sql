-- A revoked key keeps its row, since its name still has a memory.
CREATE TABLE keys (
    name        TEXT PRIMARY KEY,
    hash        TEXT NOT NULL UNIQUE,
    created_at  INTEGER NOT NULL,
    revoked_at  INTEGER
) STRICT;

-- What every process of an installation must share, such as the key that signs links.
CREATE TABLE secrets (
    name   TEXT PRIMARY KEY,
    value  BLOB NOT NULL
) STRICT;

CREATE INDEX conversations_by_time ON conversations (owner_id, updated_at, id);

-- For a summary, the last sequence number that it covers; NULL once an edit has outdated it.
ALTER TABLE messages ADD COLUMN covers INTEGER;

-- A turn may bring several messages. They wait here, as a JSON list, until it starts.
ALTER TABLE turns RENAME COLUMN question_parts TO waiting;
UPDATE turns
SET waiting = json_array(json_object(
    'id', question_id, 'role', 'user', 'parts', json(waiting), 'created_at', created_at))
WHERE waiting IS NOT NULL;

-- Where they begin once they are placed; `question_id` is the last of them.
ALTER TABLE turns ADD COLUMN first_seq INTEGER;
-- The messages after this one are superseded when the turn starts.
ALTER TABLE turns ADD COLUMN follows_seq INTEGER;
-- The hash of the request that used the idempotency key.
ALTER TABLE turns ADD COLUMN fingerprint TEXT;
