-- A key's own limits, and those of each of its end users, as JSON.
ALTER TABLE keys ADD COLUMN limits TEXT NOT NULL DEFAULT '{}';

-- The size of its messages' parts, which counts toward its owner's quota.
ALTER TABLE conversations ADD COLUMN text_bytes BIGINT NOT NULL DEFAULT 0;
UPDATE conversations SET text_bytes =
    (SELECT coalesce(sum(octet_length(parts)), 0) FROM messages WHERE conversation_id = conversations.id);
