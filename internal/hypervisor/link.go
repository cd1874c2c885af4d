package hypervisor

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"
)

// The framing of libvirt's protocol: a length that counts itself, then six words of header.
const (
	lengthSize   = 4
	headerSize   = 28
	maxFrameSize = 32<<20 + headerSize
)

// openingGrace is how long a failure is held back from go-libvirt while it finishes opening.
const openingGrace = 200 * time.Millisecond

var errNotLibvirt = errors.New("what answers there does not speak libvirt's protocol; check the URI's transport, port and socket")

// link is one socket to the daemon.
type link struct {
	rpc       *libvirt.Libvirt
	wire      *wire
	abandoned atomic.Int32
}

// dial opens a link that shares the fate of c: when either ends, so does the other.
func (c *Conn) dial(ctx context.Context, notify func(Event)) (*link, error) {
	c.target.meter.countCall("ConnectOpen", false)
	socket, err := c.target.Dial(ctx)
	if err != nil {
		return nil, c.unreachable(err)
	}
	context.AfterFunc(c.life, func() { _ = socket.Close() })
	defer context.AfterFunc(ctx, func() {
		c.close(errors.New("the daemon accepted the connection but did not answer; check that it is not stalled or at its max_clients"))
	})()

	w := &wire{Conn: socket, in: bufio.NewReader(socket), notify: notify, fail: c.close, opened: make(chan struct{})}
	rpc := libvirt.NewWithDialer(dialers.NewAlreadyConnected(w))
	err = rpc.ConnectToURI(libvirt.ConnectURI(c.target.DriverURI))
	close(w.opened)
	switch {
	case err == nil:
		return &link{rpc: rpc, wire: w}, nil
	case IsRefused(err):
		return nil, c.unreachable(fmt.Errorf("libvirt access: the daemon refused to open %s: %w; check that the login may use it, as a member of the libvirt group or by polkit, and that the socket is that daemon's", c.target.DriverURI, err))
	case c.life.Err() != nil:
		err = context.Cause(c.life)
	}
	return nil, c.unreachable(fmt.Errorf("libvirt access: %w", err))
}

// wire stands between go-libvirt and the socket. It checks each frame's length, which go-libvirt would allocate unseen,
// and takes out the frames of streams, and events, because go-libvirt drops those of networks and pools.
type wire struct {
	net.Conn
	in     *bufio.Reader
	notify func(Event)
	fail   context.CancelCauseFunc
	opened chan struct{}
	// left is what go-libvirt has yet to read of the current frame.
	left int
	// stream is the transfer that is under way, if any.
	stream atomic.Pointer[stream]
}

func (w *wire) Read(p []byte) (int, error) {
	for w.left == 0 {
		if err := w.nextFrame(); err != nil {
			return 0, w.broken(err)
		}
	}
	n, err := w.in.Read(p[:min(len(p), w.left)])
	w.left -= n
	if err != nil {
		return n, w.broken(err)
	}
	return n, nil
}

func (w *wire) Write(p []byte) (int, error) {
	n, err := w.Conn.Write(p)
	if err != nil {
		w.fail(lost(err))
	}
	return n, err
}

func (w *wire) nextFrame() error {
	length, err := w.in.Peek(lengthSize)
	if err != nil {
		return err
	}
	size := int(binary.BigEndian.Uint32(length))
	if size < headerSize || size > maxFrameSize {
		return errNotLibvirt
	}
	header, err := w.in.Peek(headerSize)
	if err != nil {
		return err
	}
	if s := w.stream.Load(); s != nil {
		if taken, err := s.take(w.in, header); taken || err != nil {
			return err
		}
	}
	if w.notify == nil || !isEvent(header) {
		w.left = size
		return nil
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(w.in, frame); err != nil {
		return err
	}
	if event, ok := decodeEvent(frame); ok {
		w.notify(event)
	}
	return nil
}

// broken ends the connection. It gives go-libvirt a plain EOF, since that retries for ever what calls itself temporary.
func (w *wire) broken(err error) error {
	w.fail(lost(err))
	// go-libvirt has a data race if it sees the end of a connection just as its opening succeeds.
	select {
	case <-w.opened:
	case <-time.After(openingGrace):
	}
	return io.EOF
}

func lost(err error) error {
	_, isSocketError := errors.AsType[*net.OpError](err)
	// A socket's error names its local port, which would make each failure look new.
	if isSocketError || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errLost
	}
	return err
}
