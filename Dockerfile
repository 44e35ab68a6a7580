FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir '/src[postgres]' \
    && rm -rf /src \
    && useradd --system --create-home --home-dir /data lamplighter

USER lamplighter
WORKDIR /data
ENV LAMPLIGHTER_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8080/healthz')"]
ENTRYPOINT ["lamplighter"]
CMD ["serve", "--host", "0.0.0.0"]
