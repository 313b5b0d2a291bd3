-- What a channel's adapter keeps for itself, such as encryption keys and refresh tokens.
CREATE TABLE channel_state (
    channel  TEXT NOT NULL,
    name     TEXT NOT NULL,
    value    TEXT NOT NULL,
    -- Set on a row that is pruned with the inbox's old ids.
    kept_at  INTEGER,
    PRIMARY KEY (channel, name)
) STRICT;

CREATE INDEX brief_channel_state ON channel_state (kept_at) WHERE kept_at IS NOT NULL;
