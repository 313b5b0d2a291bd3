-- Grows when the message's status or an attachment's text changes. An entry is stored only if this is
-- what it was when the message was read.
ALTER TABLE search_entries ADD COLUMN changes INTEGER NOT NULL DEFAULT 0;

-- Without that check, an entry may lack its attachment's text.
UPDATE search_entries SET method = '' WHERE serial IN (SELECT serial FROM attachments);
