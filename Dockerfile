ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /build
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN python3 -m venv /opt/tabulite \
    && /opt/tabulite/bin/pip install --no-cache-dir --constraint constraints.txt ".[charts,postgres,trino]" \
    && /opt/tabulite/bin/pip uninstall --yes pip

FROM ${BASE_IMAGE}
COPY --from=build /opt/tabulite /opt/tabulite
COPY scripts/entrypoint.py /opt/tabulite/entrypoint.py
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp tabulite \
    && mkdir -p /source /workspace/exports \
    && chown -R tabulite:tabulite /workspace
ENV PATH=/opt/tabulite/bin:$PATH \
    TABULITE_SOURCE_DIR=/source \
    TABULITE_WORKSPACE_DIR=/workspace
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=15s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["python", "/opt/tabulite/entrypoint.py"]
CMD ["tabulite-mcp", "--host", "0.0.0.0"]
