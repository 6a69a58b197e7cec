//go:build compat

package compat

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// begin leaves a transaction open that has written each line of text.
func begin(t *testing.T, c *site, id, topic, text string) *kgo.Client {
	t.Helper()
	producer := c.client(t, kgo.TransactionalID(id), kgo.DefaultProduceTopic(topic), kgo.TransactionTimeout(commandTimeout))
	succeed(t, producer.BeginTransaction())
	var records []*kgo.Record
	for _, line := range lines(text) {
		records = append(records, kgo.StringRecord(line))
	}
	succeed(t, producer.ProduceSync(patient(t), records...).FirstErr())
	return producer
}

// transact returns once the transaction's marker is in the topic's first partition.
func transact(t *testing.T, c *site, topic, text string, outcome kgo.TransactionEndTry) {
	t.Helper()
	producer := begin(t, c, "transactor", topic, text)
	written := c.endOffset(t, topic)
	succeed(t, producer.EndTransaction(patient(t), outcome))
	eventually(t, "the marker is written", func() bool { return c.endOffset(t, topic) > written })
}

func TestTransactionsTool(t *testing.T) {
	c := startSite(t, 1, "transaction.state.log.num.partitions=1")
	transactions := func(args ...string) string { return c.tool(t, "transactions", args...).run() }
	c.createTopic(t, "paid", 1, 1)
	transact(t, c, "paid", numbers(0, 2), kgo.TryCommit)
	id, epoch, err := begin(t, c, "stuck", "paid", numbers(100, 2)).ProducerID(t.Context())
	succeed(t, err)
	c.produce(t, "paid", numbers(2, 2))

	shows(t, transactions("list"), `^transactor 1 \d+ CompleteCommit\b`, fmt.Sprintf(`^stuck 1 %d Ongoing\b`, id))
	shows(t, transactions("describe", "--transactional-id", "stuck"), fmt.Sprintf(`^1 stuck %d %d Ongoing 600000 \d+ \d+ paid-0\b`, id, epoch))
	shows(t, transactions("describe-producers", "--topic", "paid", "--partition", "0"), fmt.Sprintf(`^%d %d -1 1 \d+ 3\b`, id, epoch))
	equal(t, "lines of find-hanging, with its heading", len(lines(transactions("find-hanging", "--broker-id", "1", "--max-transaction-timeout", "0"))), 1)

	transactions("abort", "--topic", "paid", "--partition", "0", "--start-offset", "3")
	equal(t, "committed records", c.tool(t, "console-consumer", "--topic", "paid", "--partition", "0", "--offset", "earliest",
		"--isolation-level", "read_committed", "--max-messages", "4").run(), numbers(0, 4))

	transactions("forceTerminateTransaction", "--transactionalId", "stuck")
	equal(t, "state after the termination", must(c.admin.DescribeTransactions(t.Context(), "stuck"))(t)["stuck"].State, "Empty")

	shows(t, c.tool(t, "console-consumer", "--topic", "__transaction_state", "--partition", "0", "--offset", "earliest", "--max-messages", "4",
		"--formatter", toolsPackage+"consumer.TransactionLogMessageFormatter").run(),
		`"transactionalId":"transactor".*"transactionStatus":"PrepareCommit","transactionPartitions":\[\{"topic":"paid","partitionIds":\[0\]\}\]`)
}

func TestConsumerProtocolAndGroupsTool(t *testing.T) {
	c := startSite(t, 1)
	c.createTopic(t, "lines", 1, 1)
	c.produce(t, "lines", numbers(0, 10))
	consume := func(group, protocol, count string) string {
		return c.tool(t, "console-consumer", "--topic", "lines", "--group", group, "--from-beginning", "--max-messages", count,
			"--command-property", "group.protocol="+protocol).run()
	}

	equal(t, "first records", consume("modern", "consumer", "4"), numbers(0, 4))
	equal(t, "records after the commit", consume("modern", "consumer", "6"), numbers(4, 6))
	equal(t, "records of the other group", consume("elder", "classic", "1"), numbers(0, 1))

	shows(t, c.tool(t, "groups", "--list").run(), `^modern Consumer consumer\b`, `^elder Classic consumer\b`)
	shows(t, c.tool(t, "consumer-groups", "--describe", "--group", "modern").run(), `^modern lines 0 10 10 0 `)
}
