#!/usr/bin/env bash
# Makes the stores in this folder with OpenSSL 3 and keytool, and has Java write trusted.txt.
# The keys guard nothing.
set -euo pipefail
cd "$(dirname "$0")"
export LC_ALL=C.UTF-8
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
rm -f ./*.p12 ./*.jks

issue() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 36500 \
    -subj "/CN=$1" -keyout "$work/$1.key" -out "$work/$1.pem" "${@:2}" 2>/dev/null
}
for name in root leftover marked; do issue $name; done
for name in a b; do issue $name -CA "$work/root.pem" -CAkey "$work/root.key"; done
cat "$work/root.pem" "$work/leftover.pem" >"$work/others.pem"

# pack FILE KEY PASSWORD [OPTIONS] stores a key with its issuer, and a certificate that belongs to nothing.
pack() {
  openssl pkcs12 -export -out "$1" -inkey "$work/$2.key" -in "$work/$2.pem" -certfile "$work/others.pem" -passout "pass:$3" "${@:4}"
}
pack openssl.p12 a secret -name a
pack legacy.p12 a secret -legacy
pack aes128-sha512.p12 a secret -keypbe AES-128-CBC -certpbe AES-128-CBC -macalg sha512
pack no-mac.p12 a secret -nomac -certpbe AES-256-CBC
pack open-certificates.p12 a secret -certpbe NONE
pack open-key.p12 a secret -keypbe NONE
pack empty-password.p12 a ''
pack czech.p12 a 'žluťoučký🔑'
pack czech-legacy.p12 a 'žluťoučký🔑' -legacy
openssl pkcs12 -export -nokeys -out unmarked.p12 -in "$work/others.pem" -passout pass:secret

tool() { keytool -J-XX:TieredStopAtLevel=1 -noprompt "$@" 2>/dev/null; }
mark() { tool -importcert -alias marked -file "$work/marked.pem" -keystore "$1" -storepass secret "${@:2}"; }
copy() { tool -importkeystore -srckeystore "$1" -srcstorepass secret -destkeystore "$2" -deststorepass "$3" "${@:4}"; }
pack two-keys.p12 b secret -name b
copy openssl.p12 two-keys.p12 secret
mark two-keys.p12
mark marked-no-mac.p12 -J-Dkeystore.pkcs12.macAlgorithm=NONE
mark marked-legacy.p12 -J-Dkeystore.pkcs12.legacy
copy two-keys.p12 two-keys.jks secret -deststoretype JKS
copy openssl.p12 czech.jks 'žluťoučký🔑' -deststoretype JKS -srcalias a -destkeypass 'klíč-č1'

# Java 17 takes only ASCII for a PKCS12 password, so it is not asked about czech*.p12.
cat >"$work/questions" <<'END'
openssl.p12 secret
legacy.p12 secret
aes128-sha512.p12 secret
no-mac.p12 secret
open-certificates.p12 -
open-key.p12 secret
unmarked.p12 secret
two-keys.p12 secret
two-keys.p12 -
marked-no-mac.p12 secret
marked-legacy.p12 secret
two-keys.jks secret
two-keys.jks -
czech.jks žluťoučký🔑
END
java -XX:TieredStopAtLevel=1 Trusted.java "$work/questions" >trusted.txt
