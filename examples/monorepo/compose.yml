services:
  db:
    image: belljar-monorepo:1 # ./build-image makes it
    user: postgres
    command: sh /db/start.sh
    volumes:
      - ./db:/db:ro
    healthcheck:
      test: pg_isready -h 127.0.0.1
      interval: 500ms
      retries: 240
  api:
    build: repo
    ports:
      - "3000:3000"
    environment:
      PGHOST: db
      PGUSER: postgres
      TZ: UTC
    depends_on:
      db: { condition: service_healthy }
    healthcheck:
      test: curl -fs http://localhost:3000/health
      interval: 500ms
      retries: 240
  agent:
    image: ${AGENT_IMAGE:-belljar-monorepo:1}
    environment:
      PGHOST: db
      PGUSER: postgres
