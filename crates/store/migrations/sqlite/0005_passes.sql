-- The web page's one-time links and the sessions that they open, by their hashes.
CREATE TABLE passes (
    hash        TEXT PRIMARY KEY,
    expires_at  INTEGER NOT NULL
) STRICT;
