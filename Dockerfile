FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /sazava ./cmd/sazava

# Not scratch: compose files and test containers start a broker through a shell.
FROM bash:5
COPY --from=build /sazava /usr/local/bin/sazava
RUN mkdir -p /var/lib/sazava && chown 1000:1000 /var/lib/sazava
USER 1000:1000
VOLUME /var/lib/sazava
WORKDIR /var/lib/sazava
EXPOSE 9092
HEALTHCHECK --interval=2s --timeout=5s --start-period=1m CMD ["sazava", "health"]
# With no listeners given, a broker binds only loopback, which a published port cannot reach.
CMD ["bash", "-c", "[[ ${!KAFKA_*} == *LISTENERS* ]] || export KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://localhost:9092; exec sazava serve"]
