package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
)

// Position is how far a lane's group has read one partition.
type Position struct {
	Topic     string
	Partition int
	// The log holds the offsets from First up to but not including End.
	First, End int64
	// Committed is the next offset that the group will read, or -1 if it has read none.
	Committed int64
}

// Lag returns the number of messages that wait.
func (p Position) Lag() int64 { return max(p.End-max(p.Committed, p.First), 0) }

// Lost returns the number of messages that retention deleted before the group read them.
func (p Position) Lost() int64 {
	if p.Committed < 0 {
		return 0
	}
	return max(p.First-p.Committed, 0)
}

// Positions asks the brokers where a lane's group stands.
func (c *Cluster) Positions(ctx context.Context, lane Lane) ([]Position, error) {
	ids, err := c.Partitions(ctx, lane.Topic)
	if err != nil {
		return nil, err
	}
	var wanted []kafka.OffsetRequest
	for _, id := range ids {
		wanted = append(wanted, kafka.FirstOffsetOf(id), kafka.LastOffsetOf(id))
	}
	// The log first: both only grow, so this order cannot see a loss where there is none.
	logs, err := c.client.ListOffsets(ctx, &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{lane.Topic: wanted}})
	if err != nil {
		return nil, fmt.Errorf("offsets of %s: %w", lane.Topic, err)
	}
	group, err := c.client.OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: lane.Group, Topics: map[string][]int{lane.Topic: ids}})
	if err == nil && !errors.Is(group.Error, kafka.GroupIdNotFound) { // some brokers' word for a new group
		err = group.Error
	}
	if err != nil {
		return nil, fmt.Errorf("offsets of group %s: %w", lane.Group, err)
	}
	committed := map[int]int64{}
	for _, id := range ids {
		committed[id] = -1
	}
	for _, p := range group.Topics[lane.Topic] {
		committed[p.Partition], err = p.CommittedOffset, errors.Join(err, p.Error)
	}
	var positions []Position
	for _, p := range logs.Topics[lane.Topic] {
		positions = append(positions, Position{lane.Topic, p.Partition, p.FirstOffset, p.LastOffset, committed[p.Partition]})
		err = errors.Join(err, p.Error)
	}
	return positions, err
}
