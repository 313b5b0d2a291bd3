-- A key's own limits, and those of each of its end users, as JSON.
ALTER TABLE keys ADD COLUMN limits TEXT NOT NULL DEFAULT '{}';

-- The size of its messages' parts, which counts toward its owner's quota.
ALTER TABLE conversations ADD COLUMN text_bytes INTEGER NOT NULL DEFAULT 0;
UPDATE conversations SET text_bytes =
    (SELECT coalesce(sum(octet_length(parts)), 0) FROM messages WHERE conversation_id = conversations.id);

-- It has a row until the file has been rewritten once. Earlier versions left stray copies of rows in
-- the unused parts of pages, where a deletion does not reach them.
CREATE TABLE pending_rewrite (position INTEGER PRIMARY KEY) STRICT;
INSERT INTO pending_rewrite SELECT 1 WHERE EXISTS (SELECT 1 FROM owners);
