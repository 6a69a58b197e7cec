#!/usr/bin/env bash
# Makes what compose.secure.yaml needs, in $SECRETS or ./secrets: an authority,
# the nodes' certificate, and the user admin with a client's settings.
set -euo pipefail

dir=${SECRETS:-./secrets}
# The folder guards the files, which the containers' user must be able to read.
mkdir -m 700 "$dir"
cd "$dir"

key=(-newkey rsa:2048 -nodes)
openssl req -x509 "${key[@]}" -days 3650 -subj '/CN=Sazava example authority' -keyout authority.key -out authority.pem
openssl req "${key[@]}" -subj /CN=sazava -keyout node.pem |
  openssl x509 -req -days 365 -CA authority.pem -CAkey authority.key -CAcreateserial -out node.crt \
    -extfile <(echo 'subjectAltName=DNS:sazava-1,DNS:sazava-2,DNS:sazava-3,DNS:localhost,IP:127.0.0.1')
cat node.crt >>node.pem
chmod 644 node.pem authority.pem

password=$(openssl rand -hex 16)
echo "KAFKA_SASL_SCRAM_USERS=admin=$password" >users.env
cat >admin.properties <<END
security.protocol=SASL_SSL
ssl.truststore.type=PEM
ssl.truststore.location=$PWD/authority.pem
sasl.mechanism=SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="admin" password="$password";
END
