package hypervisor

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/digitalocean/go-libvirt"
)

// Numbers of libvirt's protocol for streams.
const (
	protocolVersion         = 1
	procedureVolumeUpload   = 208
	procedureVolumeDownload = 209

	messageTypeReply      = 1
	messageTypeStream     = 3
	messageTypeStreamHole = 6

	messageStatusOK       = 0
	messageStatusError    = 1
	messageStatusContinue = 2
)

const (
	// holeSize is the shortest run of zeros that is sent as a hole.
	holeSize = 64 << 10
	// packetSize keeps a frame within what every version of libvirt takes.
	packetSize = 3 * holeSize
	// headSize is always sent as data. It covers what qemu-img puts in an empty qcow2 file.
	headSize = 4 * holeSize
)

var zeroBlock [holeSize]byte

// frameHeader starts every frame. Its length counts the header too.
type frameHeader struct {
	Length, Program, Version, Procedure, Type, Serial, Status uint32
}

// hole is the body of a frame that stands for a run of zeros.
type hole struct {
	Length int64
	Flags  uint32
}

// stream is one upload or download. go-libvirt makes the call that opens it, and sees none of its other frames:
// that library cannot send a hole, takes a received one for data, loses data that arrives before the call's reply,
// and deadlocks when a stream fails.
type stream struct {
	procedure uint32
	// socket takes the frames that are sent, and sink the bytes that are received.
	socket, sink io.Writer
	// serial is that of the call. It is 0 until libvirt has answered.
	serial  atomic.Uint32
	replied bool

	// drained is closed when all of a download has arrived, and ended when libvirt has confirmed the stream or failed it with err.
	drained, ended     chan struct{}
	drainOnce, endOnce sync.Once
	err                error
}

func newStream(procedure uint32, socket, sink io.Writer) *stream {
	return &stream{procedure: procedure, socket: socket, sink: sink, drained: make(chan struct{}), ended: make(chan struct{})}
}

// transfer runs a stream on a dedicated connection that has no other. A stream that fails ends the connection,
// since libvirt does not always answer a request to abort one.
func (c *Conn) transfer(ctx context.Context, s *stream, call poolCall, open func(*libvirt.Libvirt) error, move func() error) error {
	wire := c.writer.wire
	wire.stream.Store(s)
	defer wire.stream.Store(nil)
	var opened atomic.Bool
	_, err := callPool(ctx, c, call, withoutResult(func(l *libvirt.Libvirt) error {
		if err := open(l); err != nil {
			return err
		}
		opened.Store(true)
		if err := move(); err != nil {
			return err
		}
		return s.finish(c.life)
	}))
	if err != nil && (opened.Load() || !IsRefused(err)) {
		c.Close()
	}
	return err
}

// take consumes the next frame, which has this header, if it belongs to the stream. The call's reply is left to go-libvirt.
func (s *stream) take(in *bufio.Reader, header []byte) (taken bool, err error) {
	var h frameHeader
	if _, err := binary.Decode(header, binary.BigEndian, &h); err != nil || h.Program != remoteProgram || h.Procedure != s.procedure {
		return false, err
	}
	s.serial.Store(h.Serial)
	if h.Type == messageTypeReply && !s.replied {
		s.replied = true
		return false, nil
	}
	if _, err := in.Discard(headerSize); err != nil {
		return true, err
	}
	length := int64(h.Length) - headerSize
	if h.Type == messageTypeStream && h.Status == messageStatusContinue && length > 0 {
		_, err := io.CopyN(s.sink, in, length)
		return true, err
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(in, body); err != nil {
		return true, err
	}
	switch {
	case h.Status == messageStatusError:
		s.end(decodeError(body))
	case h.Status == messageStatusOK:
		s.end(nil)
	case h.Type == messageTypeStreamHole:
		return true, s.receiveHole(body)
	default:
		s.drainOnce.Do(func() { close(s.drained) })
	}
	return true, nil
}

// end keeps the first answer. After a failed upload libvirt also answers each hole that was still in flight.
func (s *stream) end(err error) {
	s.endOnce.Do(func() {
		s.err = err
		close(s.ended)
	})
}

func (s *stream) receiveHole(body []byte) error {
	var h hole
	if _, err := binary.Decode(body, binary.BigEndian, &h); err != nil || h.Length < 0 {
		return errNotLibvirt
	}
	for left := h.Length; left > 0; left -= holeSize {
		if _, err := s.sink.Write(zeroBlock[:min(left, holeSize)]); err != nil {
			return err
		}
	}
	return nil
}

// decodeError reads the start of libvirt's remote_error.
func decodeError(body []byte) error {
	var start struct{ Code, Domain, HasMessage, Length uint32 }
	n, err := binary.Decode(body, binary.BigEndian, &start)
	if err != nil {
		return errNotLibvirt
	}
	answer := libvirt.Error{Code: start.Code, Message: "the transfer failed"}
	if start.HasMessage != 0 && int64(start.Length) <= int64(len(body)-n) {
		answer.Message = string(body[n:][:start.Length])
	}
	return answer
}

// await waits until a download has arrived.
func (s *stream) await(life context.Context) error {
	select {
	case <-s.drained:
		return nil
	case <-s.ended:
		return s.err
	case <-life.Done():
		return context.Cause(life)
	}
}

// finish ends the stream and waits for libvirt's confirmation.
func (s *stream) finish(life context.Context) error {
	if err := s.write(messageTypeStream, messageStatusOK, make([]byte, headerSize)); err != nil {
		return err
	}
	select {
	case <-s.ended:
		return s.err
	case <-life.Done():
		return context.Cause(life)
	}
}

// write sends a frame whose first headerSize bytes are free for its header.
func (s *stream) write(messageType, status uint32, frame []byte) error {
	select {
	case <-s.ended:
		if s.err != nil {
			return s.err
		}
	default:
	}
	header := frameHeader{uint32(len(frame)), remoteProgram, protocolVersion, s.procedure, messageType, s.serial.Load(), status}
	if _, err := binary.Encode(frame, binary.BigEndian, header); err != nil {
		return err
	}
	_, err := s.socket.Write(frame)
	return err
}

// sender turns an upload's content into frames.
type sender struct {
	*stream
	Upload
	// length counts all content so far, data the bytes that were sent as data, and zeros those of the hole that is not sent yet.
	length, data, zeros uint64
}

// contentError is a failure to read an upload's content, which is no fault of the host's.
type contentError struct{ error }

func (s *sender) sendAll() error {
	buffer := make([]byte, headerSize+packetSize)
	for more := true; more; {
		n, err := fill(s.Content, buffer[headerSize:])
		if more = !errors.Is(err, io.EOF); err != nil && more {
			return contentError{err}
		}
		if err := s.sendPacket(buffer[:headerSize+n]); err != nil {
			return err
		}
	}
	if s.zeros == 0 {
		return nil
	}
	// The last byte is data, which gives a file its length.
	s.zeros--
	return s.sendData(make([]byte, headerSize+1))
}

// sendPacket sends the content that follows the room for a header. Each run of data gets its header in the place of the bytes before it.
func (s *sender) sendPacket(packet []byte) error {
	content, start := packet[headerSize:], 0
	for at := 0; at < len(content); at += holeSize {
		block := content[at:min(at+holeSize, len(content))]
		if !s.Sparse || s.length+uint64(at) < headSize || !bytes.Equal(block, zeroBlock[:len(block)]) {
			continue
		}
		if err := s.sendData(packet[start : headerSize+at]); err != nil {
			return err
		}
		start, s.zeros = at+len(block), s.zeros+uint64(len(block))
	}
	s.length += uint64(len(content))
	return s.sendData(packet[start:])
}

// sendData sends a frame of data, unless it is empty, after the hole that comes before it.
func (s *sender) sendData(frame []byte) error {
	if len(frame) == headerSize {
		return nil
	}
	if s.data += uint64(len(frame) - headerSize); s.Limit != 0 && s.data > s.Limit {
		return contentError{ErrOverLimit}
	}
	if s.zeros > 0 {
		holeFrame, err := binary.Append(make([]byte, headerSize), binary.BigEndian, hole{Length: int64(s.zeros)})
		if err != nil {
			return fmt.Errorf("encode a hole: %w", err)
		}
		if err := s.write(messageTypeStreamHole, messageStatusContinue, holeFrame); err != nil {
			return err
		}
		s.zeros = 0
	}
	return s.write(messageTypeStream, messageStatusContinue, frame)
}

// fill is io.ReadFull, except that it tells the end of the source from a source that fails with io.ErrUnexpectedEOF.
func fill(source io.Reader, buffer []byte) (filled int, err error) {
	for filled < len(buffer) && err == nil {
		var n int
		n, err = source.Read(buffer[filled:])
		filled += n
	}
	return filled, err
}
