package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/magiconair/properties"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	bareFlag = "bare-server"
	// Where a batch's attributes end, and its records begin.
	attributesLowAt, recordsFrom = 22, 61
)

// serveBare runs, until it is killed, the least that could take the produce
// loads: read a request, check its CRC, decompress, write, reply. It stores
// nothing for later, and shows what the machine allows.
func serveBare(settingsFile string) error {
	settings, err := properties.LoadFile(settingsFile, properties.UTF8)
	if err != nil {
		return err
	}
	first, _, _ := strings.Cut(settings.GetString("listeners", ""), ",")
	_, hostPort, _ := strings.Cut(first, "://")
	address, err := netip.ParseAddrPort(hostPort)
	if err != nil {
		return err
	}
	dir := settings.GetString("log.dirs", "")
	listener, err := net.Listen("tcp", hostPort)
	for err = errors.Join(err, os.MkdirAll(dir, 0o755)); err == nil; {
		var socket net.Conn
		if socket, err = listener.Accept(); err == nil {
			go func() {
				if err := serveBareConnection(socket, address, dir); !errors.Is(err, io.EOF) {
					log.Print(err)
				}
			}()
		}
	}
	return err
}

// A bareConnection writes to a file of its own, which ends with it.
type bareConnection struct {
	address netip.AddrPort
	file    *os.File
	decoder *zstd.Decoder
	crc     *crc32.Table
	plain   []byte
}

func serveBareConnection(socket net.Conn, address netip.AddrPort, dir string) (err error) {
	defer socket.Close()
	c := bareConnection{address: address, crc: crc32.MakeTable(crc32.Castagnoli)}
	if c.file, err = os.CreateTemp(dir, "bare"); err != nil {
		return err
	}
	defer c.file.Close()
	if c.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
		return err
	}
	defer c.decoder.Close()
	var in, out []byte
	reader := bufio.NewReader(socket)
	for err = os.Remove(c.file.Name()); err == nil; _, err = socket.Write(out) {
		if in, err = readFrame(reader, in); err != nil {
			return err
		}
		if out, err = c.serve(in[4:], out[:0]); err != nil {
			return err
		}
	}
	return err
}

func (c *bareConnection) serve(frame, out []byte) ([]byte, error) {
	r := kbin.Reader{Src: frame}
	req := kmsg.RequestForKey(r.Int16())
	req.SetVersion(r.Int16())
	out = kbin.AppendInt32(kbin.AppendInt32(out, 0), r.Int32())
	r.UnsafeNullableString()
	if req.IsFlexible() {
		kmsg.SkipTags(&r)
		out = append(out, 0)
	}
	if err := req.ReadFrom(r.Src); err != nil {
		return nil, err
	}
	resp, err := c.answer(req)
	if err != nil {
		return nil, err
	}
	resp.SetVersion(req.GetVersion())
	out = resp.AppendTo(out)
	binary.BigEndian.PutUint32(out, uint32(len(out)-4))
	return out, nil
}

// answer agrees to whatever sets a load up.
func (c *bareConnection) answer(req kmsg.Request) (kmsg.Response, error) {
	switch req := req.(type) {
	case *kmsg.ProduceRequest:
		return c.produce(req)
	case *kmsg.MetadataRequest:
		topic := kmsg.MetadataResponseTopic{}
		for p := range int32(loadPartitions) {
			topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{Partition: p, Leader: 1})
		}
		self := kmsg.MetadataResponseBroker{NodeID: 1, Host: c.address.Addr().String(), Port: int32(c.address.Port())}
		return &kmsg.MetadataResponse{Brokers: []kmsg.MetadataResponseBroker{self}, Topics: []kmsg.MetadataResponseTopic{topic}}, nil
	case *kmsg.CreateTopicsRequest:
		return &kmsg.CreateTopicsResponse{Topics: make([]kmsg.CreateTopicsResponseTopic, 1)}, nil
	case *kmsg.DeleteTopicsRequest:
		return &kmsg.DeleteTopicsResponse{Topics: make([]kmsg.DeleteTopicsResponseTopic, 1)}, nil
	}
	return req.ResponseKind(), nil
}

func (c *bareConnection) produce(req *kmsg.ProduceRequest) (_ kmsg.Response, err error) {
	resp := &kmsg.ProduceResponse{Topics: []kmsg.ProduceResponseTopic{{Topic: req.Topics[0].Topic}}}
	for _, p := range req.Topics[0].Partitions {
		if crc32.Checksum(p.Records[crcFrom:], c.crc) != binary.BigEndian.Uint32(p.Records[crcAt:]) {
			return nil, fmt.Errorf("a batch for partition %d fails its CRC", p.Partition)
		}
		if p.Records[attributesLowAt] == zstdAttribute {
			if c.plain, err = c.decoder.DecodeAll(p.Records[recordsFrom:], slices.Grow(c.plain[:0], 256<<10)); err != nil {
				return nil, err
			}
		}
		if _, err := c.file.Write(p.Records); err != nil {
			return nil, err
		}
		resp.Topics[0].Partitions = append(resp.Topics[0].Partitions, kmsg.ProduceResponseTopicPartition{Partition: p.Partition})
	}
	return resp, nil
}
