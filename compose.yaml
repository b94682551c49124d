name: tabulite

services:
  tabulite:
    build: .
    image: tabulite-mcp
    pull_policy: build
    ports:
      - "127.0.0.1:${TABULITE_PORT:-8000}:8000"
    volumes:
      - ./source:/source:ro
      # For more source folders, see docs/docker.md.
      # SQLite's write-ahead log is not safe on Docker Desktop's bind mounts.
      - workspace:/workspace
      - ./workspace/exports:/workspace/exports
      # For saved queries: set TABULITE_QUERIES=/queries/sales.toml.
      - ./queries:/queries:ro
    # Only the entry point runs as root. It makes the mounts writable for the owner of this checkout,
    # and becomes that user (or, if that is root, the image's own) before the server starts.
    user: "0:0"
    cap_drop: [ALL]
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER, SETGID, SETUID]
    security_opt: ["no-new-privileges:true"]
    environment:
      # Where results tell the user to find the mounts above. PowerShell sets no PWD, so there they are relative.
      - TABULITE_HOST_SOURCE_DIR=${TABULITE_HOST_SOURCE_DIR:-${PWD:-.}/source}
      - TABULITE_HOST_EXPORTS_DIR=${TABULITE_HOST_EXPORTS_DIR:-${PWD:-.}/workspace/exports}
      # Passed on from the shell or from .env, when set there.
      - TABULITE_ACCELERATE
      - TABULITE_ALLOWED_HOSTS
      - TABULITE_CONNECTIONS
      - TABULITE_EXPORT_TIMEOUT
      - TABULITE_MAX_RESULT_CHARS
      - TABULITE_MAX_ROWS
      - TABULITE_MEMORY_LIMIT
      - TABULITE_NULL_MARKERS
      - TABULITE_QUERIES
      - TABULITE_QUERY_TIMEOUT
    restart: unless-stopped

  # With --profile cluster: a Trino coordinator and two workers. See docs/servers.md.
  # They have no login, so their port is not published.
  trino:
    image: &trino trinodb/trino:434
    profiles: [cluster]
    volumes:
      - ./cluster/coordinator/config.properties:/etc/trino/config.properties:ro
      - ./cluster/coordinator/access-control.properties:/etc/trino/access-control.properties:ro
      - ./cluster/coordinator/rules.json:/etc/trino/rules.json:ro
      - &catalog ./cluster/catalog:/etc/trino/catalog:ro
      - &parts ./workspace/exports:/workspace/exports:ro
  trino-worker:
    image: *trino
    profiles: [cluster]
    scale: 2
    volumes:
      - ./cluster/worker/config.properties:/etc/trino/config.properties:ro
      - *catalog
      - *parts

volumes:
  workspace:
