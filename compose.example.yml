# An app and an agent. Copy this to compose.yml, or use the Compose file that you already have:
# belljar seals it either way, and "belljar check" shows how.
services:
  app:
    image: belljar-agent:1 # yours, or "build: ."
    command: python3 -m http.server 8000
    ports:
      # Never opened on your machine. The agent finds it at http://localhost:3000, and at http://app.test:8000.
      - "3000:8000"
    environment:
      # Settings are recorded, so a replay can name the one that changed.
      CONSENT_BANNER: "0"
    healthcheck:
      # The agent starts once this passes.
      test: curl -fs http://localhost:8000/
      interval: 1s

  # Optional. Without it, belljar adds this service from the task's "image".
  agent:
    # It needs a POSIX shell, and whatever the tests need: nothing can be downloaded during a run.
    image: belljar-agent:1
    # Keeps it out of your own "docker compose up". belljar enables the profile.
    profiles: [agent]
    environment:
      BASE_URL: http://app.test:8000
    mem_limit: 2g
    # No volumes and no key: belljar copies the task's workspace to /workspace, and the key stays on the host.
