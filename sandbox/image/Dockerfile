# Commands run with a read-only root and no network, so every tool that they may need is installed here.
# The base can be any Debian or Ubuntu image.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bash build-essential ca-certificates curl git procps ripgrep \
        python3 python3-dev python3-pip python3-pytest python3-venv python-is-python3 \
        nodejs npm \
        golang-go \
        default-jdk-headless maven \
    && rm -rf /var/lib/apt/lists/*

RUN PIP_BREAK_SYSTEM_PACKAGES=1 pip install --no-cache-dir 'ast-grep-cli>=0.51,<0.52' ty uv

ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
