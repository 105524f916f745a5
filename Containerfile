# The image for `cleave deploy --to kubernetes --image IMAGE`; see docs/deploying.md.
FROM docker.io/library/debian:12-slim AS build
WORKDIR /source
COPY scripts/common.sh scripts/packages.txt scripts/
RUN bash -ec 'source scripts/common.sh; install_packages build'
COPY . .
RUN bash -eo pipefail -c 'source scripts/common.sh; configure /build -DCLEAVE_TESTS=OFF; build /build cleave'
# The packages that hold the binary's libraries. dpkg knows some by /lib and some by /usr/lib, hence the pattern.
RUN ldd /build/cleave | awk '$2 == "=>" { print "*-linux-gnu/" $1 }' | xargs dpkg-query --search \
    | cut -d: -f1 | sort -u >/build/libraries.txt

FROM docker.io/library/debian:12-slim
COPY --from=build /build/libraries.txt /tmp/
# The launcher compiles each program with cc.
RUN apt-get update \
    && xargs apt-get install --yes --no-install-recommends gcc libc6-dev </tmp/libraries.txt \
    && rm -r /var/lib/apt/lists/* /tmp/libraries.txt
COPY --from=build /build/cleave /usr/local/bin/
USER 10001:10001
WORKDIR /data
ENV XDG_CACHE_HOME=/tmp/cache
ENTRYPOINT ["cleave"]
