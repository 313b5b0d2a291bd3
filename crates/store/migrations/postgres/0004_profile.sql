-- What a person has said of themselves, in their own words. It counts while its message does.
CREATE TABLE facts (
    owner_id  TEXT NOT NULL,
    id        TEXT NOT NULL,
    serial    BIGINT NOT NULL REFERENCES messages (serial) ON DELETE CASCADE,
    text      TEXT NOT NULL,
    -- Of a speaker's facts on one topic, only the newest is current.
    topic     TEXT,
    -- Those of higher priority go into a prompt first.
    priority  BIGINT NOT NULL,
    PRIMARY KEY (owner_id, id)
);

CREATE INDEX facts_by_message ON facts (serial);
CREATE INDEX facts_by_priority ON facts (owner_id, priority, serial);

-- Whether the message has been read for facts, or is not to be.
ALTER TABLE search_entries ADD COLUMN is_profiled BIGINT NOT NULL DEFAULT 1;
UPDATE search_entries SET is_profiled = 0
WHERE serial IN (SELECT serial FROM messages WHERE role = 'user');
CREATE INDEX unprofiled_entries ON search_entries (owner_id, serial) WHERE is_profiled = 0;
