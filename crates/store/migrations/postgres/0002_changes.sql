-- As migrations/sqlite/0006_changes.sql.
ALTER TABLE search_entries ADD COLUMN changes BIGINT NOT NULL DEFAULT 0;

UPDATE search_entries SET method = '' WHERE serial IN (SELECT serial FROM attachments);
