-- For a caller that resends the history and names no conversation: the hash of all that it has sent
-- and been answered. It is NULL once a turn has gone on from there.
ALTER TABLE conversations ADD COLUMN history_hash TEXT;
CREATE INDEX conversations_by_history ON conversations (owner_id, history_hash)
WHERE history_hash IS NOT NULL;

-- The id of the last reply that such a turn has gone on from. A second one from it starts a branch.
ALTER TABLE conversations ADD COLUMN continued_after TEXT;

-- Billionths of a dollar, where the provider named the cost or the usual prices would not give it.
ALTER TABLE calls ADD COLUMN cost_nanos INTEGER;

-- Files that were uploaded ahead of any message. Each keeps its row in `media`.
CREATE TABLE uploads (
    id          TEXT PRIMARY KEY,
    owner_id    TEXT NOT NULL REFERENCES owners (id) ON DELETE CASCADE,
    hash        TEXT NOT NULL,
    reference   TEXT NOT NULL,
    purpose     TEXT NOT NULL,
    created_at  INTEGER NOT NULL
) STRICT;

CREATE INDEX uploads_by_content ON uploads (owner_id, hash);
