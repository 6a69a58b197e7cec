// Package settings reads, checks and describes the settings of brokers, topics
// and groups, under Kafka's names.
//
// # Invariants
//
//   - A setting is declared once, as a row of a table. Parsing, validation,
//     DescribeConfigs and docs/reference/settings.md all walk those rows.
//   - A Server, and every Topic that it hands out, is immutable and safe to share.
//   - A value comes from the first of: the topic or group, this broker's run-time
//     settings, the cluster's run-time defaults, the start-up settings, the default.
//   - A stored run-time value that this release cannot parse is passed over, so
//     metadata can never keep a broker from serving.
//   - A ${provider:key} placeholder is filled in or refused, never taken as a value.
//   - Settings under which a listener would be less protected than in Kafka are
//     refused. Any other key that has no effect gets a warning.
//   - A secret is never repeated in a message.
package settings
