-- A question whose turn was stopped or failed, or the part of its reply that was shown.
ALTER TABLE messages ADD COLUMN is_interrupted BIGINT NOT NULL DEFAULT 0;
UPDATE messages SET is_interrupted = 1 WHERE status = 'failed';

-- Whether the turn replaces every message after `follows_seq`, or only those that went on from it.
ALTER TABLE turns ADD COLUMN is_edit BIGINT NOT NULL DEFAULT 0;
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
ALTER TABLE media ADD COLUMN failures BIGINT NOT NULL DEFAULT 0;
ALTER TABLE media ADD COLUMN retry_at BIGINT;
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
    is_erasing   BIGINT NOT NULL,
    lease_until  BIGINT NOT NULL,
    PRIMARY KEY (owner_id, hash, holder)
);

-- What each key or chat has used of its daily limits. `day` counts from the Unix epoch, in UTC.
CREATE TABLE daily_use (
    spender   TEXT PRIMARY KEY,
    day       BIGINT NOT NULL,
    tokens    BIGINT NOT NULL,
    cost_usd  DOUBLE PRECISION NOT NULL
);

-- What the calls that are running may still add to that.
CREATE TABLE reservations (
    spender      TEXT NOT NULL,
    id           TEXT NOT NULL,
    tokens       BIGINT NOT NULL,
    cost_usd     DOUBLE PRECISION NOT NULL,
    lease_until  BIGINT NOT NULL,
    PRIMARY KEY (spender, id)
);
