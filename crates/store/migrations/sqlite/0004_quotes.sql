-- What a later message may quote, on a network that gives only the quoted message's id.
CREATE TABLE quotable (
    channel          TEXT NOT NULL,
    lane             TEXT NOT NULL,
    network_id       TEXT NOT NULL,
    conversation_id  TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    written          TEXT NOT NULL,
    kept_at          INTEGER NOT NULL,
    PRIMARY KEY (channel, lane, network_id)
) STRICT;

CREATE INDEX quotable_by_conversation ON quotable (conversation_id);
