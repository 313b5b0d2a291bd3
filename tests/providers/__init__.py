"""One suite for every provider, on the real binary."""
