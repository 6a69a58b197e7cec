FROM bash:5
COPY weed /usr/bin/weed
ENTRYPOINT ["/usr/bin/weed"]
