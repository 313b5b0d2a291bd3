-- A question whose turn was stopped or failed, or the part of its reply that was shown.
ALTER TABLE messages ADD COLUMN is_interrupted INTEGER NOT NULL DEFAULT 0;
UPDATE messages SET is_interrupted = 1 WHERE status = 'failed';

-- Whether the turn replaces every message after `follows_seq`, or only those that went on from it.
ALTER TABLE turns ADD COLUMN is_edit INTEGER NOT NULL DEFAULT 0;
-- A JSON list of the sequence numbers that become superseded once its reply is stored.
ALTER TABLE turns ADD COLUMN replaces TEXT;

-- Where set, the conversation is recalled only in those with the same value.
ALTER TABLE conversations ADD COLUMN audience TEXT;
CREATE INDEX conversations_with_audience ON conversations (owner_id) WHERE audience IS NOT NULL;
-- Any thread of a group may be a private one, until its next message shows that it is not.
UPDATE conversations SET audience = name
WHERE name LIKE '%:%/%' AND owner_id IN (
    SELECT o.id FROM owners o JOIN accounts a ON a.person = o.end_user WHERE a.is_group = 1
);

-- How often reading the attachment has fallen short, and when it is next tried.
ALTER TABLE media ADD COLUMN failures INTEGER NOT NULL DEFAULT 0;
ALTER TABLE media ADD COLUMN retry_at INTEGER;
CREATE INDEX media_to_retry ON media (retry_at) WHERE retry_at IS NOT NULL;
-- A failure that would have passed was stored as empty text.
UPDATE media SET retry_at = 0 WHERE text = '';

-- Files that may be on disk while no message has them. Once the last hold on one has lapsed, it is
-- erased unless a message has it by then. A deletion leaves holds that have lapsed already.
CREATE TABLE file_holds (
    owner_id     TEXT NOT NULL,
    hash         TEXT NOT NULL,
    holder       TEXT NOT NULL,
    -- Nobody else can hold a file while it is being erased.
    is_erasing   INTEGER NOT NULL,
    lease_until  INTEGER NOT NULL,
    PRIMARY KEY (owner_id, hash, holder)
) STRICT;

-- What each key or chat has used of its daily limits. `day` counts from the Unix epoch, in UTC.
CREATE TABLE daily_use (
    spender   TEXT PRIMARY KEY,
    day       INTEGER NOT NULL,
    tokens    INTEGER NOT NULL,
    cost_usd  REAL NOT NULL
) STRICT;

-- What the calls that are running may still add to that.
CREATE TABLE reservations (
    spender      TEXT NOT NULL,
    id           TEXT NOT NULL,
    tokens       INTEGER NOT NULL,
    cost_usd     REAL NOT NULL,
    lease_until  INTEGER NOT NULL,
    PRIMARY KEY (spender, id)
) STRICT;

-- Files erased lately, of which work that was running may still have made a copy.
CREATE TABLE erasures (
    owner_id   TEXT NOT NULL,
    hash       TEXT NOT NULL,
    erased_at  INTEGER NOT NULL
) STRICT;

CREATE INDEX erasures_by_time ON erasures (erased_at);

-- A row for each deletion whose text may still be in the database's files.
CREATE TABLE pending_scrubs (position INTEGER PRIMARY KEY AUTOINCREMENT) STRICT;
