# docker build --build-arg VERSION=v1.2.3 -t otelcol-codex:v1.2.3 .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=unknown
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH make static VERSION=$VERSION \
 && make notices PLATFORMS=$TARGETOS/$TARGETARCH \
 && mkdir -p /writable/tmp /writable/var/lib/otelcol-codex

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /writable/ /
COPY --from=build /src/bin/otelcol-codex /src/LICENSE /src/.build/THIRD-PARTY-NOTICES.txt /
ENV OTELCOL_CODEX_HOME=/var/lib/otelcol-codex STATE_DIR=/var/lib/otelcol-codex/state
USER 65532:65532
ENTRYPOINT ["/otelcol-codex"]
