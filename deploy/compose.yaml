# Three servers on one machine, on the ports 7878 to 7880, with a shared folder for media.
# Set POSTGRES_PASSWORD and DAMDA_API_KEY, each to long random letters and digits.
services:
  # These are three services, since replicas of one cannot each be given a port of their own.
  damda: &server
    build: { context: .., dockerfile: deploy/Dockerfile }
    ports: ["127.0.0.1:7878:7878"]
    environment:
      DAMDA_CONFIG: /etc/damda.toml
      DAMDA_API_KEY: ${DAMDA_API_KEY:?}
      DATABASE_URL: postgres://postgres:${POSTGRES_PASSWORD:?}@postgres/postgres?sslmode=disable
    configs: [{ source: damda, target: /etc/damda.toml }]
    volumes: ["data:/data", "models:/models"]
    depends_on:
      postgres: { condition: service_healthy }
    restart: unless-stopped
    stop_grace_period: 90s
  damda-2:
    <<: *server
    ports: ["127.0.0.1:7879:7878"]
  damda-3:
    <<: *server
    ports: ["127.0.0.1:7880:7878"]

  postgres:
    image: pgvector/pgvector:pg17
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: { test: "pg_isready -h 127.0.0.1", interval: 2s, retries: 30 }
    restart: unless-stopped

  redis:
    image: redis:8
    command: ["redis-server", "--save", "", "--maxmemory", "256mb", "--maxmemory-policy", "allkeys-lru"]
    restart: unless-stopped

configs:
  damda:
    content: |
      [storage]
      database_url_env = "DATABASE_URL"
      cache_url = "redis://redis"
      media_url = "file:///data/media"

volumes: { data: {}, models: {}, postgres: {} }
