-- A lane is one chat, or one thread of it. Its messages are answered in order.
CREATE TABLE inbox (
    position     INTEGER PRIMARY KEY AUTOINCREMENT,
    channel      TEXT NOT NULL,
    network_id   TEXT NOT NULL,
    lane         TEXT NOT NULL,
    -- NULL once it is dealt with; the row stays for a while, to catch a repeat.
    message      TEXT,
    attempts     INTEGER NOT NULL DEFAULT 0,
    received_at  INTEGER NOT NULL,
    UNIQUE (channel, network_id)
) STRICT;

CREATE INDEX waiting_messages ON inbox (channel, lane, position) WHERE message IS NOT NULL;

-- How far a channel has read its network's stream, in its adapter's own form.
CREATE TABLE places (
    channel  TEXT PRIMARY KEY,
    place    TEXT NOT NULL
) STRICT;

CREATE TABLE outbox (
    position    INTEGER PRIMARY KEY AUTOINCREMENT,
    channel     TEXT NOT NULL,
    lane        TEXT NOT NULL,
    -- NULL once it is given up, and `error` says why. One that is sent is deleted.
    reply       TEXT,
    error       TEXT,
    created_at  INTEGER NOT NULL
) STRICT;

CREATE INDEX waiting_replies ON outbox (channel, lane, position) WHERE reply IS NOT NULL;

-- A sender or a group, as CHANNEL:ID.
CREATE TABLE accounts (
    account      TEXT PRIMARY KEY,
    name         TEXT NOT NULL,
    -- The account whose memory it uses: itself, unless it is linked.
    person       TEXT NOT NULL,
    is_approved  INTEGER NOT NULL,
    is_group     INTEGER NOT NULL
) STRICT;

CREATE TABLE pairings (
    account     TEXT PRIMARY KEY,
    name        TEXT NOT NULL,
    code        TEXT NOT NULL UNIQUE,
    expires_at  INTEGER NOT NULL,
    is_group    INTEGER NOT NULL
) STRICT;
