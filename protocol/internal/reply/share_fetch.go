package reply

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/records"
)

// ShareFetch sends a response of version 1 or later, and flushes. Its partitions' records are the regions, in order.
func (w *Writer) ShareFetch(correlationID int32, resp *kmsg.ShareFetchResponse, regions []records.Region) error {
	e := fetchEncoder{flexible: true, splices: w.splices}
	start := w.begin(correlationID, true)
	e.out = *w.buffer
	err := e.shareResponse(resp, regions)
	*w.buffer, w.splices = e.out, e.splices
	if err != nil {
		w.reset()
		return err
	}
	w.end(start, e.splicedBytes)
	w.besides = len(regions) * fetchedPartitionBytes
	return w.Flush()
}

func (e *fetchEncoder) shareResponse(resp *kmsg.ShareFetchResponse, regions []records.Region) error {
	e.out = kbin.AppendInt32(e.out, resp.ThrottleMillis)
	e.shareError(resp.ErrorCode, resp.ErrorMessage)
	e.out = kbin.AppendInt32(e.out, resp.AcquisitionLockTimeoutMillis)
	e.length(len(resp.Topics))
	for _, topic := range resp.Topics {
		e.out = kbin.AppendUuid(e.out, topic.TopicID)
		e.length(len(topic.Partitions))
		for i := range topic.Partitions {
			if err := e.sharePartition(&topic.Partitions[i], regions[i]); err != nil {
				return err
			}
		}
		regions = regions[len(topic.Partitions):]
		e.noTags()
	}
	e.length(len(resp.NodeEndpoints))
	for _, node := range resp.NodeEndpoints {
		e.out = kbin.AppendInt32(kbin.AppendCompactString(kbin.AppendInt32(e.out, node.NodeID), node.Host), node.Port)
		e.out = kbin.AppendCompactNullableString(e.out, node.Rack)
		e.noTags()
	}
	e.noTags()
	return nil
}

func (e *fetchEncoder) sharePartition(p *kmsg.ShareFetchResponseTopicPartition, region records.Region) error {
	e.out = kbin.AppendInt32(e.out, p.Partition)
	e.shareError(p.ErrorCode, p.ErrorMessage)
	e.shareError(p.AcknowledgeErrorCode, p.AcknowledgeErrorMessage)
	e.out = kbin.AppendInt32(kbin.AppendInt32(e.out, p.CurrentLeader.LeaderID), p.CurrentLeader.LeaderEpoch)
	e.noTags()
	if err := e.records(region); err != nil {
		return err
	}
	e.length(len(p.AcquiredRecords))
	for _, r := range p.AcquiredRecords {
		e.out = kbin.AppendInt16(kbin.AppendInt64(kbin.AppendInt64(e.out, r.FirstOffset), r.LastOffset), r.DeliveryCount)
		e.noTags()
	}
	e.noTags()
	return nil
}

func (e *fetchEncoder) shareError(code int16, message *string) {
	e.out = kbin.AppendCompactNullableString(kbin.AppendInt16(e.out, code), message)
}
