// Package changelog sends the entries of Crossplane's change log to its sidecar. It removes whatever could be a secret
// value, and sends from a queue, so that a sidecar that is missing or stalls holds up no reconcile.
package changelog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	changelogs "github.com/crossplane/crossplane-runtime/v2/apis/changelogs/proto/v1alpha1"
	"github.com/go-logr/logr"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
)

const (
	// queueLength is how many entries wait for the sidecar before new ones are dropped.
	queueLength = 1024
	// flushTimeout is how long Close waits for the queue to empty.
	flushTimeout = 3 * time.Second
)

var errQueueFull = errors.New("the entry is dropped, as the change log's sidecar is missing or too slow; check its container and --changelogs-socket-path")

// Client is the sidecar's client for managed.NewGRPCChangeLogger.
type Client struct {
	conn *grpc.ClientConn
	// queue ends with a nil.
	queue chan *changelogs.SendChangeLogRequest
	done  chan struct{}
}

// NewClient makes a client for the sidecar at a Unix socket, which need not exist yet.
func NewClient(socket string, log logr.Logger) (*Client, error) {
	// gRPC's own backoff would find a sidecar that is back only after up to two minutes.
	retry := backoff.DefaultConfig
	retry.BaseDelay, retry.MaxDelay = 100*time.Millisecond, time.Second
	conn, err := grpc.NewClient("unix:"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: 20 * time.Second}))
	if err != nil {
		return nil, fmt.Errorf("make the client of the change log at %s: %w", socket, err)
	}
	c := &Client{conn: conn, queue: make(chan *changelogs.SendChangeLogRequest, queueLength), done: make(chan struct{})}
	go c.send(log)
	return c, nil
}

// SendChangeLog redacts an entry and queues it. It never waits.
func (c *Client) SendChangeLog(_ context.Context, request *changelogs.SendChangeLogRequest, _ ...grpc.CallOption) (*changelogs.SendChangeLogResponse, error) {
	entry := request.GetEntry()
	redact(entry.GetSnapshot())
	// The snapshot of a creation is taken before the default external name is written.
	entry.ExternalName = cmp.Or(entry.GetExternalName(), entry.GetName())
	select {
	case c.queue <- request:
		return &changelogs.SendChangeLogResponse{}, nil
	default:
		return nil, errQueueFull
	}
}

func (c *Client) send(log logr.Logger) {
	defer close(c.done)
	sidecar := changelogs.NewChangeLogServiceClient(c.conn)
	for request := <-c.queue; request != nil; request = <-c.queue {
		if _, err := sidecar.SendChangeLog(context.Background(), request, grpc.WaitForReady(true)); err != nil {
			entry := request.GetEntry()
			log.Info("A change log entry may be lost", "kind", entry.GetKind(), "name", entry.GetName(), "operation", entry.GetOperation().String(), "error", err.Error())
		}
	}
}

// Close sends what is queued, or gives up after a few seconds.
func (c *Client) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = c.conn.Close() })
	c.queue <- nil
	<-c.done
}
