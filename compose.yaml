# Three replicas on one Postgres and one volume, behind TLS. docs/deployment.md explains the variables.
x-cubemill: &cubemill
  build: .
  init: true
  restart: unless-stopped
  volumes: [files:/data]

x-replica: &replica
  <<: *cubemill
  stop_grace_period: 45s
  depends_on:
    postgres: {condition: service_healthy}
  env_file: .env  # any setting
  environment:
    CUBEMILL_DATA_DIR: /data
    CUBEMILL_HOST: 0.0.0.0
    CUBEMILL_PORT: "3000"
    CUBEMILL_DATABASE_URL: postgresql://cubemill:${POSTGRES_PASSWORD:?}@postgres/cubemill
    CUBEMILL_ADMIN_TOKEN: ${CUBEMILL_ADMIN_TOKEN:?}
    CUBEMILL_CREDENTIALS_KEY: ${CUBEMILL_CREDENTIALS_KEY:?}
    CUBEMILL_FILES_URL: ${CUBEMILL_FILES_URL:-}
    CUBEMILL_BUCKET_OPTIONS: ${CUBEMILL_BUCKET_OPTIONS:-}
    CUBEMILL_DASK_SCHEDULER: ${CUBEMILL_DASK_SCHEDULER:-}

services:
  # Each has a name, as Caddy checks the health only of upstreams that are listed.
  cubemill-1: *replica
  cubemill-2: *replica
  cubemill-3: *replica

  postgres:
    image: postgres:18
    command: [postgres, -c, max_connections=200, -c, shared_buffers=1GB, -c, max_wal_size=4GB]
    restart: unless-stopped
    shm_size: 1gb
    volumes: [database:/var/lib/postgresql]
    environment:
      POSTGRES_USER: cubemill
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cubemill]
      interval: 2s
      retries: 30

  proxy:
    image: caddy:2
    environment:
      DOMAIN: ${DOMAIN:-localhost}
      UPSTREAMS: cubemill-1:3000 cubemill-2:3000 cubemill-3:3000
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    volumes: [certificates:/data, ./Caddyfile:/etc/caddy/Caddyfile:ro]

  scheduler:
    <<: *cubemill
    profiles: [cluster]
    command: [dask, scheduler, --no-dashboard]
    healthcheck: {disable: true}
    environment:
      DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL: 20s

  worker:
    <<: *cubemill
    profiles: [cluster]
    deploy: {replicas: 2}
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "2", --no-dashboard]
    healthcheck: {disable: true}

volumes: {files: {}, database: {}, certificates: {}}
