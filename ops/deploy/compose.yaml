# One machine's Nightshift, Kafka and Postgres. From the checkout:
#
#   export POSTGRES_PASSWORD=... FRAMES=/data/frames
#   docker compose -f ops/deploy/compose.yaml run --rm nightshift dust fetch sfd
#   docker compose -f ops/deploy/compose.yaml up -d
#   docker compose -f ops/deploy/compose.yaml exec nightshift nightshift publish /frames
name: nightshift

services:
  nightshift:
    build: { context: ../.., target: cpu }
    restart: unless-stopped
    stop_grace_period: 35s
    depends_on: [kafka, postgres]
    environment:
      NIGHTSHIFT_DATABASE: postgres://nightshift@postgres/nightshift
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for Postgres}
      NIGHTSHIFT_BROKERS: kafka:9092
      NIGHTSHIFT_SOURCES: /frames
      NIGHTSHIFT_DUST: /var/lib/nightshift/sfd
      NIGHTSHIFT_LISTEN: 0.0.0.0:8642
    ports: ["127.0.0.1:8642:8642"]
    volumes:
      - ${FRAMES:?name the folder of frames}:/frames:ro
      - nightshift:/var/lib/nightshift

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: [kafka:/var/lib/kafka/data]

  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 1gb
    environment:
      POSTGRES_USER: nightshift
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for Postgres}
    ports: ["127.0.0.1:5432:5432"]
    volumes: [postgres:/var/lib/postgresql]

volumes:
  nightshift:
  kafka:
  postgres:
