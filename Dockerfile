FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w -X sazava/internal/version.release=$VERSION" -o /sazava ./cmd/sazava

# Not scratch: compose files and test containers start a broker through a shell.
FROM bash:5
COPY docker /tmp/docker
RUN bash /tmp/docker/install.sh && rm -r /tmp/docker
COPY --from=build /sazava /usr/local/bin/sazava
ENV SAZAVA_IN_IMAGE=true KAFKA_HOME=/opt/kafka
USER 1000:1000
VOLUME /var/lib/sazava
WORKDIR /var/lib/sazava
EXPOSE 9092 9644 8081
# A service that replaces only the command inherits these numbers.
HEALTHCHECK --interval=500ms --timeout=30s --retries=20 CMD ["/usr/local/bin/healthcheck"]
ENTRYPOINT []
CMD ["/etc/kafka/docker/run"]
