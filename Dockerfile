# docker build -t segd .
# docker run --read-only -p 127.0.0.1:8080:8080 segd
# The first Debian whose compiler is GCC 16.
ARG BASE=debian:forky-slim

FROM ${BASE} AS build
WORKDIR /src
COPY deploy/packages/build.txt deploy/packages/deb.txt ./
RUN apt-get update -qq && cat build.txt deb.txt | DEBIAN_FRONTEND=noninteractive \
    xargs apt-get install -qq --no-install-recommends make
COPY . .
RUN make deb

# The package knows which libraries the programs need.
FROM ${BASE}
RUN --mount=type=bind,from=build,source=/src/dist,target=/mnt \
    apt-get update -qq && \
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends /mnt/segd_*.deb && \
    apt-get clean && rm -rf /var/lib/apt/lists/*

# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENV SEGD_HOST=0.0.0.0
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["segd", "--check-health"]
ENTRYPOINT ["segd"]
