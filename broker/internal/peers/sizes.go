package peers

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/controller/moves"
	"sazava/internal/metadata"
	"sazava/storage"
)

// Sizes returns each partition's largest replica and each broker's room, and whether every ready broker has answered.
func (p *Dialer) Sizes(ctx context.Context, own []storage.DirInfo) (moves.Usage, bool) {
	sizes, room, whole := moves.Sizes{}, moves.Room{}, true
	var volumes []moves.Volume
	for _, dir := range own {
		if dir.Err == nil && !dir.Cordoned {
			volumes = append(volumes, moves.Volume{Total: dir.TotalBytes, Usable: dir.UsableBytes})
		}
		for _, log := range dir.Logs {
			sizes[log.TopicPartition] = log.Size
		}
	}
	room.Note(p.Static.NodeID, volumes)
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, broker := range p.Controller.Latest().Brokers() {
		if broker.ID == p.Static.NodeID || !broker.IsReady() {
			continue
		}
		asking.Go(func() {
			dirs, err := p.describeLogDirs(ctx, broker.ID)
			mu.Lock()
			defer mu.Unlock()
			whole = whole && err == nil
			room.Note(broker.ID, volumesOf(dirs))
			for _, dir := range dirs {
				for _, topic := range dir.Topics {
					for _, log := range topic.Partitions {
						name := metadata.TopicPartition{Topic: topic.Topic, Partition: log.Partition}
						sizes[name] = max(sizes[name], log.Size)
					}
				}
			}
		})
	}
	asking.Wait()
	return moves.Usage{Sizes: sizes, Room: room}, whole
}

func volumesOf(dirs []kmsg.DescribeLogDirsResponseDir) (volumes []moves.Volume) {
	for _, dir := range dirs {
		if dir.ErrorCode == 0 && !dir.IsCordoned {
			volumes = append(volumes, moves.Volume{Total: dir.TotalBytes, Usable: dir.UsableBytes})
		}
	}
	return volumes
}

func (p *Dialer) describeLogDirs(ctx context.Context, id int32) ([]kmsg.DescribeLogDirsResponseDir, error) {
	conn, err := p.Dial(ctx, id)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	resp, err := (&kmsg.DescribeLogDirsRequest{Version: 5}).RequestWith(ctx, conn)
	if err != nil {
		return nil, err
	}
	return resp.Dirs, kerr.ErrorForCode(resp.ErrorCode)
}
