services:
  app:
    image: belljar-agent:1 # any image with Python will do
    command: python3 /app/server.py
    volumes:
      - ./app:/app:ro
    ports:
      - "3000:8000"
    environment:
      FREE_SHIPPING: "0"
    healthcheck:
      test: curl -fs http://localhost:8000/
      interval: 1s
      retries: 60
