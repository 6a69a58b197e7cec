# Apache Kafka, with apache/kafka's user and variables. The test supplies root/, which holds Java and the jars.
FROM bash:5
COPY root/ /
RUN mkdir -p /var/lib/kafka/data && chown 1000:1000 /var/lib/kafka/data
USER 1000:1000
CMD ["bash", "/opt/kafka/start.sh"]
