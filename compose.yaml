# A whole deployment on one host. docs/cluster.md says how to start it, and what is untried.
name: lgda

x-bucket: &bucket
  AWS_ACCESS_KEY_ID: lgda
  AWS_SECRET_ACCESS_KEY: ${LGDA_SECRET:?Set LGDA_SECRET to a password of letters and digits}
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"
  AWS_ENDPOINT_URL: http://s3:8333

# The service `prefect` builds the image, as several builds under one name would race.
x-image: &image
  image: lgda
  pull_policy: never
  restart: unless-stopped

x-client: &client
  <<: *image
  environment:
    <<: *bucket
    LGDA_STORE: s3://lgda/store
    LGDA_TOKEN: ${LGDA_TOKEN:-}
    MLFLOW_TRACKING_URI: http://mlflow:5000
    PREFECT_API_URL: http://prefect:4200/api
  depends_on:
    setup: { condition: service_completed_successfully }

configs:
  databases:
    content: CREATE DATABASE mlflow; CREATE DATABASE prefect;

volumes:
  postgres:
  prefect:
  s3:

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: lgda
      POSTGRES_PASSWORD: ${LGDA_SECRET}
    configs:
      - { source: databases, target: /docker-entrypoint-initdb.d/databases.sql }
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username lgda
      interval: 5s
      retries: 30

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: server -s3 -ip=s3 -ip.bind=0.0.0.0 -volume.max=0 -master.telemetry=false
    environment: *bucket
    volumes: [s3:/data]
    ports: [127.0.0.1:8333:8333]
    healthcheck:
      test: wget -q -O /dev/null http://127.0.0.1:8333/healthz
      interval: 5s
      retries: 30

  mlflow:
    <<: *image
    command: mlflow server --host 0.0.0.0 --port 5000
    environment:
      <<: *bucket
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://lgda:${LGDA_SECRET}@postgres/mlflow
      MLFLOW_ARTIFACTS_DESTINATION: s3://lgda/mlflow
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:5000,127.0.0.1:5000
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: [127.0.0.1:5000:5000]
    depends_on:
      postgres: { condition: service_healthy }

  prefect:
    <<: *image
    build: .
    pull_policy: build
    # As `prefect server start`, but it refuses requests from other web sites.
    command: >-
      uvicorn --factory lgda.tasks.runtime.prefect_app:create_app_with_pages
      --host 0.0.0.0 --port 4200 --log-level warning
    volumes: [prefect:/home/lgda]
    environment:
      LGDA_ALLOWED_HOSTS: prefect,${LGDA_ALLOWED_HOSTS:-}
      # Leases in memory end with the server, and a run that loses its lease is killed.
      PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE: prefect.server.concurrency.lease_storage.filesystem
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://lgda:${LGDA_SECRET}@postgres/prefect
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200,http://localhost:4200
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /tmp/pages
    ports: [127.0.0.1:4200:4200]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: python -c "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"
      interval: 5s
      retries: 60

  setup:
    <<: *client
    restart: "no"
    command:
      - sh
      - -ec
      - |
        python -c "import boto3; s3 = boto3.resource('s3'); s3.Bucket('lgda').creation_date or s3.create_bucket(Bucket='lgda')"
        for pool in lgda gpu; do prefect work-pool create $$pool --type process --overwrite; done
        cp /etc/lgda/prefect.yaml . && prefect --no-prompt deploy --all
    depends_on:
      mlflow: { condition: service_started }
      prefect: { condition: service_healthy }
      s3: { condition: service_healthy }

  cpu-worker:
    <<: *client
    command: prefect worker start --pool lgda

  # It trains on its CPU until you give it a GPU, with `gpus: all`.
  gpu-worker:
    <<: *client
    command: prefect worker start --pool gpu --limit 1

  serve:
    <<: *client
    profiles: [serve]
    command: lgda serve ${LGDA_MODEL:-reviews}@champion --host 0.0.0.0 --allowed-hosts "serve,${LGDA_ALLOWED_HOSTS:-}"
    ports: [127.0.0.1:8000:8000]
