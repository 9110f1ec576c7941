ARG RUST_IMAGE=rust:1.95-bookworm
ARG BASE_IMAGE=debian:bookworm-slim

FROM $RUST_IMAGE AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo build --release --locked && install -s target/release/recalld /recalld

FROM $BASE_IMAGE
# The certificates are for HTTPS upstreams, and the zones say which day "yesterday" was.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates tzdata && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home recalld && install -d -m 700 -o recalld -g recalld /data
COPY --from=build /recalld /usr/local/bin/recalld
USER 10001:10001

ARG MODEL=ibm-granite/granite-embedding-107m-multilingual
# Set it to anything to bake in the reranker too.
ARG RERANK=
ENV HOME=/home/recalld RECALLD_MODEL=$MODEL RECALLD_DATA_DIR=/data RECALLD_LISTEN=0.0.0.0:7707 RECALLD_LOG_FORMAT=json
RUN recalld download ${RERANK:+--rerank}

VOLUME /data
EXPOSE 7707
HEALTHCHECK --interval=10s --timeout=6s --start-period=30s CMD ["recalld", "health"]
ENTRYPOINT ["recalld"]
CMD ["serve"]
