"""Several servers as one, on real PostgreSQL, Redis and S3 servers."""
