# A host that a person can take over. The context is a checkout, or the wheel that `afhttp container install` makes.
FROM docker.io/library/python:3.13-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        chromium tigervnc-standalone-server novnc openbox tini \
        fonts-liberation fonts-noto-cjk fonts-noto-color-emoji \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir "$(ls /src/*.whl 2>/dev/null || echo /src)" \
    && useradd --create-home --uid 10001 afhttp \
    && install -d -o afhttp -m 700 /data \
    && install -d -m 1777 /tmp/.X11-unix

USER afhttp
# An engine's default seccomp profile denies the namespaces that Chromium's sandbox needs.
ENV XDG_DATA_HOME=/data AFHTTP_NO_SANDBOX=1
VOLUME /data
EXPOSE 9222
HEALTHCHECK CMD afhttp health --no-daemon --endpoint-url ws://127.0.0.1:9222 | grep -q '"status":"ok"'
ENTRYPOINT ["tini", "--", "afhttp", "host", "--listen", "tcp:0.0.0.0:9222"]
CMD ["--profile", "default", "--takeover-provider", "tigervnc"]
