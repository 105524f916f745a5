# The image for `cleave deploy --to kubernetes --image IMAGE`; see docs/kubernetes.md.
FROM docker.io/library/debian:12-slim AS build
WORKDIR /source
COPY scripts/common.sh scripts/packages.txt scripts/
RUN bash -ec 'source scripts/common.sh; install_packages build package'
COPY . .
RUN bash -eo pipefail -c 'source scripts/common.sh; configure /build -DCLEAVE_TESTS=OFF; build /build package'

FROM docker.io/library/debian:12-slim
COPY --from=build /build/cleave_*.deb /tmp/
RUN apt-get update \
    && apt-get install --yes --no-install-recommends /tmp/cleave_*.deb \
    && rm -r /var/lib/apt/lists/* /tmp/cleave_*.deb
USER 10001:10001
WORKDIR /data
ENV XDG_CACHE_HOME=/tmp/cache
ENTRYPOINT ["cleave"]
