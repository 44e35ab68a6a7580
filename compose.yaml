# `.env` holds what `lamplighter setup` saved, and a POSTGRES_PASSWORD of letters and digits.
x-lamplighter: &lamplighter
  build: .
  env_file: .env
  environment:
    LAMPLIGHTER_DATABASE_URL: postgresql://lamplighter:${POSTGRES_PASSWORD:?set it in .env}@postgres/lamplighter
  depends_on:
    postgres:
      condition: service_healthy
  volumes:
    - mirrors:/data
  restart: unless-stopped
  stop_grace_period: 2m

services:
  lamplighter:
    <<: *lamplighter
    # Put a proxy with TLS in front.
    ports:
      - "127.0.0.1:8080:8080"

  worker:
    <<: *lamplighter
    command: [worker]
    healthcheck:
      disable: true

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: lamplighter
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, pg_isready, --username, lamplighter]
      interval: 5s
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped

volumes:
  database:
  mirrors:
