{{/* The name leaves room for a pod's ordinal, and for the suffixes of the other objects. */}}
{{- define "sazava.name" -}}
{{- ternary .Release.Name (printf "%s-sazava" .Release.Name) (contains "sazava" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end }}

{{- define "sazava.selector" -}}
app.kubernetes.io/name: sazava
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sazava.labels" -}}
{{ include "sazava.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "sazava.domain" -}}
{{ include "sazava.name" . }}-nodes.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end }}

{{/* The number of voters is odd, and does not follow each change of replicas. */}}
{{- define "sazava.voterCount" -}}
{{- $most := min .Values.replicas .Values.maxVoters -}}
{{ sub $most (sub 1 (mod $most 2)) }}
{{- end }}

{{- define "sazava.voters" -}}
{{- $voters := list -}}
{{- range until (include "sazava.voterCount" . | int) -}}
{{- $voters = append $voters (printf "%d@%s-%d.%s:9093" . (include "sazava.name" $) . (include "sazava.domain" $)) -}}
{{- end -}}
{{ join "," $voters }}
{{- end }}

{{- define "sazava.protocol" -}}
{{- if .Values.sasl.secretName }}SASL_{{ end }}{{ ternary "SSL" "PLAINTEXT" (ne .Values.tls.secretName "") -}}
{{- end }}

{{/* Helm reads a large number as a float, which would print with an exponent. */}}
{{- define "sazava.value" -}}
{{- if and (kindIs "float64" .) (eq . (floor .)) }}{{ int64 . }}{{ else }}{{ . }}{{ end -}}
{{- end }}

{{- define "sazava.topics" -}}
{{- $topics := list -}}
{{- range .Values.topics -}}
{{- $parts := list .name (ternary (toString (int .partitions)) "" (hasKey . "partitions")) (ternary (toString (int .replicas)) "" (hasKey . "replicas")) -}}
{{- range $key, $value := .config -}}
{{- $text := include "sazava.value" $value -}}
{{- $parts = append $parts (printf "%s=%s" $key (ternary (printf "[%s]" $text) $text (regexMatch "[,:]" $text))) -}}
{{- end -}}
{{- $topics = append $topics (join ":" $parts) -}}
{{- end -}}
{{ join "," $topics }}
{{- end }}

{{/* What start.sh and the secrets do not give. The values' own settings win. */}}
{{- define "sazava.settings" -}}
{{- $protocol := include "sazava.protocol" . -}}
{{- $s := dict "log.dirs" "/var/lib/sazava/data" "http.listener" ":9644" "controller.listener.names" "CONTROLLER" "inter.broker.listener.name" "INTERNAL" -}}
{{- $_ := set $s "controller.quorum.voters" (include "sazava.voters" .) -}}
{{- $_ = set $s "listener.security.protocol.map" (printf "CONTROLLER:PLAINTEXT,INTERNAL:%s,EXTERNAL:%s" $protocol $protocol) -}}
{{- $_ = set $s "http.allowed.hosts" (printf "%[1]s,%[1]s.%[2]s,%[1]s.%[2]s.svc,%[1]s.%[2]s.svc.%[3]s" (include "sazava.name" .) .Release.Namespace .Values.clusterDomain) -}}
{{- if .Values.tls.secretName -}}
{{- $_ = set $s "ssl.keystore.location" "/etc/sazava/tls/tls.crt" -}}
{{- $_ = set $s "ssl.keystore.key.location" "/etc/sazava/tls/tls.key" -}}
{{- $_ = set $s "ssl.truststore.location" "/etc/sazava/tls/ca.crt" -}}
{{- $_ = set $s "listener.name.internal.ssl.client.auth" .Values.tls.clientAuth -}}
{{- $_ = set $s "listener.name.external.ssl.client.auth" .Values.tls.clientAuth -}}
{{- if not .Values.sasl.secretName -}}
{{- $_ = set $s "listener.security.protocol.map" "CONTROLLER:SSL,INTERNAL:SSL,EXTERNAL:SSL" -}}
{{- end -}}
{{- end -}}
{{- $superUsers := .Values.authorization.superUsers -}}
{{- if .Values.sasl.secretName -}}
{{- $_ = set $s "sasl.enabled.mechanisms" "SCRAM-SHA-512,SCRAM-SHA-256" -}}
{{- $_ = set $s "sasl.inter.broker.username" .Values.sasl.user -}}
{{- $superUsers = prepend $superUsers (printf "User:%s" .Values.sasl.user) -}}
{{- end -}}
{{- if .Values.authorization.enabled -}}
{{- if not (or .Values.sasl.secretName (and .Values.tls.secretName (eq .Values.tls.clientAuth "required") $superUsers)) -}}
{{- fail "authorization needs sasl.secretName, or else tls.clientAuth=required with the brokers' certificate in authorization.superUsers" -}}
{{- end -}}
{{- $_ = set $s "authorizer.class.name" "org.apache.kafka.metadata.authorizer.StandardAuthorizer" -}}
{{- $_ = set $s "super.users" (join ";" $superUsers) -}}
{{- end -}}
{{- with .Values.tieredStorage -}}
{{- if .bucket -}}
{{- if not (or .secretName .role) -}}
{{- fail "tieredStorage needs secretName, or role=true" -}}
{{- end -}}
{{- $_ = set $s "remote.log.storage.system.enable" "true" -}}
{{- range $key, $value := dict "storage.s3.bucket.name" .bucket "storage.s3.region" .region "storage.s3.endpoint.url" .endpoint "key.prefix" .prefix "storage.aws.credentials.provider.class" (ternary "role" "" .role) -}}
{{- if $value -}}
{{- $_ = set $s (printf "rsm.config.%s" $key) $value -}}
{{- end -}}
{{- end -}}
{{- else if or .endpoint .secretName .role -}}
{{- fail "tieredStorage needs a bucket" -}}
{{- end -}}
{{- end -}}
{{- if .Values.topics -}}
{{- $_ = set $s "create.topics" (include "sazava.topics" .) -}}
{{- end -}}
{{- range $key, $value := mergeOverwrite $s .Values.settings }}
{{ $key }}={{ include "sazava.value" $value | replace "\\" "\\\\" | replace "\n" "\\n" }}
{{- end }}
{{- end }}
