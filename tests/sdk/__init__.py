"""The fakes themselves, held against the vendors' own SDKs."""
