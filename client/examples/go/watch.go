// Sets a shard's service_timeout, then prints each new primary.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	hearsayv1 "hearsay/v1"
)

func setServiceTimeout(conn *grpc.ClientConn, name string, timeoutMs uint32) (uint64, error) {
	client := hearsayv1.NewConfigServiceClient(conn)
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	for {
		current, err := client.GetConfig(ctx, &hearsayv1.GetConfigRequest{})
		if err != nil {
			return 0, err
		}
		for _, shard := range current.Config.Shards {
			if shard.Name == name {
				shard.ServiceTimeoutMs = timeoutMs
			}
		}
		applied, err := client.ApplyConfig(ctx, &hearsayv1.ApplyConfigRequest{
			Source:      &hearsayv1.ApplyConfigRequest_Config{Config: current.Config},
			BaseVersion: current.Version,
		})
		// Aborted: another change came first, so start again from that one.
		if status.Code(err) != codes.Aborted {
			return applied.GetVersion(), err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func watch(conn *grpc.ClientConn, name string) error {
	request := &hearsayv1.WatchShardsRequest{Shards: []string{name}}
	stream, err := hearsayv1.NewElectionServiceClient(conn).WatchShards(context.Background(), request)
	if err != nil {
		return err
	}
	for epoch := uint64(0); ; {
		news, err := stream.Recv()
		if err != nil {
			return err
		}
		for _, shard := range news.Shards {
			if shard.Primary != "" && shard.Epoch > epoch {
				epoch = shard.Epoch
				fmt.Printf("epoch %d: primary %s at %s\n", epoch, shard.Primary, shard.PrimaryAddress)
			}
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("Usage: watch ADDRESS SHARD SERVICE_TIMEOUT_MS")
	}
	timeoutMs, err := strconv.ParseUint(os.Args[3], 10, 32)
	check(err)
	conn, err := grpc.Dial(os.Args[1], grpc.WithInsecure())
	check(err)
	version, err := setServiceTimeout(conn, os.Args[2], uint32(timeoutMs))
	check(err)
	fmt.Printf("configuration version %d\n", version)
	check(watch(conn, os.Args[2]))
}
