FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/cubemill uv sync --frozen --no-dev --all-extras --no-editable --compile-bytecode

FROM python:3.13-slim
COPY --from=build /opt/cubemill /opt/cubemill
RUN useradd --create-home --uid 1000 cubemill && install -d -o cubemill /data
ENV PATH=/opt/cubemill/bin:$PATH CUBEMILL_DATA_DIR=/data CUBEMILL_HOST=0.0.0.0
USER cubemill
WORKDIR /data
VOLUME /data
EXPOSE 3000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:3000/health')"]
CMD ["cubemill", "serve"]
