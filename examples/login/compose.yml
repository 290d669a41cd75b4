services:
  app:
    image: belljar-agent:1 # any image with Python will do
    command: python3 /app/server.py
    volumes:
      - ./app:/app:ro
    ports:
      - "3000:8000"
    environment:
      CONSENT_BANNER: ${CONSENT_BANNER:-1}
      ORDERS: ${ORDERS:-3}
    healthcheck:
      test: curl -fs http://localhost:8000/
      interval: 1s
      retries: 60
