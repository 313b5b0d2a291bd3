"""Chat channels: Synapse, Dovecot and aiosmtpd are real, and Telegram and Discord are fakes."""
