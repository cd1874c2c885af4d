package hypervisor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"

	"github.com/digitalocean/go-libvirt"
)

// Numbers of libvirt's protocol for sparse streams, which go-libvirt can ask for but not send.
const (
	protocolVersion       = 1
	procedureVolumeUpload = 208
	messageTypeCall       = 0
	messageTypeStreamHole = 6
	messageStatusError    = 1
	messageStatusContinue = 2
	wordSerial            = 5
	wordStatus            = 6
)

const (
	// holeSize is the least run of zeros that is skipped.
	holeSize = 64 << 10
	// packetSize keeps a packet within what every version of libvirt takes.
	packetSize = 3 * holeSize
	// headSize is always written. It covers what qemu-img puts in an empty qcow2 file.
	headSize = 4 * holeSize
)

var zeroBlock [holeSize]byte

// Upload is content for a volume.
type Upload struct {
	Content io.Reader
	Offset  uint64
	// Sparse sends runs of zeros as holes. libvirt writes them out to a device. In a file it skips them,
	// which is only right if the file holds nothing past its first 256 KiB.
	Sparse bool
	// Limit bounds the bytes that are sent, without the holes. Zero is no bound.
	Limit uint64
}

// ErrOverLimit ends an upload that has more data than its Limit.
var ErrOverLimit = errors.New("the upload is over its limit")

// UploadVolume streams content into a volume over a connection of its own, which ends with ctx.
// A file should start empty, so that a short write shows. After an error the volume holds some part of the content.
//
// It is one stream, with holes, since libvirt reads the whole pool again after each.
func (c *Conn) UploadVolume(ctx context.Context, id VolumeID, upload Upload) error {
	socket := &holeSocket{}
	tapped := *c
	tapped.target.Dial = func(ctx context.Context) (_ net.Conn, err error) {
		socket.Conn, err = c.target.Dial(ctx)
		return socket, err
	}
	own, err := tapped.Dedicated(ctx)
	if err != nil {
		return err
	}
	defer own.Close()

	// libvirt does not always answer an aborted stream, so a failing source ends the connection instead.
	source := &watchedReader{Reader: upload.Content, fail: own.Close}
	var content io.Reader = source
	var flags libvirt.StorageVolUploadFlags
	if upload.Sparse {
		content, flags = &sparseReader{source: source, skip: socket.sendHole}, libvirt.StorageVolUploadSparseStream
	}
	sent := &watchedReader{Reader: content, fail: own.Close, limit: upload.Limit}
	err = mutatePool(ctx, own, id.Pool, "StorageVolUpload", func(l *libvirt.Libvirt) error {
		return l.StorageVolUpload(id.handle(), sent, upload.Offset, 0, flags)
	})
	if cause := cmp.Or(source.err.Load(), sent.err.Load()); cause != nil {
		return *cause
	}
	if IsRefused(err) {
		// libvirt often loses the cause of a failed write.
		return fmt.Errorf("%w; check that pool %q has space left", err, id.Pool)
	}
	if err != nil {
		return err
	}
	return c.checkLength(ctx, id, upload.Offset+source.length.Load())
}

// checkLength is needed because libvirt reports success when a write fails after the last packet has arrived, as on a full disk.
// It writes in order and stops at the first failure, so a file that began empty and has its full length is whole.
func (c *Conn) checkLength(ctx context.Context, id VolumeID, length uint64) error {
	volume, err := c.Volume(ctx, id)
	if err != nil {
		return err
	}
	// libvirt leaves the length out if it is 0, and for some devices.
	var stored uint64
	if volume.Physical != nil {
		stored = volume.Physical.Value
	} else if volume.Type != "file" && volume.Capacity != nil {
		stored = volume.Capacity.Value
	}
	if stored < length {
		return fmt.Errorf("the host stored only %d of %d bytes; check that pool %q has space left", stored, length, id.Pool)
	}
	return nil
}

// watchedReader keeps the length of what it read, and its reader's error, which says more than that of the call it breaks.
type watchedReader struct {
	io.Reader
	fail   func()
	limit  uint64
	length atomic.Uint64
	err    atomic.Pointer[error]
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p[:min(len(p), packetSize)])
	if r.length.Add(uint64(n)) > r.limit && r.limit != 0 {
		n, err = 0, ErrOverLimit
	}
	if err != nil && !errors.Is(err, io.EOF) {
		r.err.CompareAndSwap(nil, &err)
		r.fail()
	}
	return n, err
}

// sparseReader gives the blocks of its source that hold data, and calls skip for the zeros before each.
// The head always counts as data, to overwrite a new volume's header; so does the last byte, to fix the file's length.
type sparseReader struct {
	source io.Reader
	skip   func(length int64) error

	buffer [packetSize]byte
	unsent []byte
	zeros  int64
	sent   int64
	ended  bool
}

func (r *sparseReader) Read(p []byte) (int, error) {
	for {
		if len(r.unsent) == 0 && !r.ended {
			if err := r.fill(); err != nil {
				return 0, err
			}
		}
		if len(r.unsent) == 0 {
			if r.zeros == 0 {
				return 0, io.EOF
			}
			r.zeros--
			return r.send(p, zeroBlock[:1])
		}
		data := r.dataLength(len(p))
		if data > 0 {
			block := r.unsent[:data]
			r.unsent, r.sent = r.unsent[data:], r.sent+int64(data)
			return r.send(p, block)
		}
		skipped := min(len(r.unsent), holeSize)
		r.unsent, r.zeros = r.unsent[skipped:], r.zeros+int64(skipped)
	}
}

// fill is io.ReadFull, but for that it tells the end of the source from a source that was cut short.
func (r *sparseReader) fill() error {
	filled := 0
	for filled < len(r.buffer) && !r.ended {
		n, err := r.source.Read(r.buffer[filled:])
		filled += n
		if r.ended = errors.Is(err, io.EOF); err != nil && !r.ended {
			return err
		}
	}
	r.unsent = r.buffer[:filled]
	return nil
}

// dataLength is how many bytes come before the first block of zeros.
func (r *sparseReader) dataLength(limit int) int {
	length := 0
	for length < len(r.unsent) {
		block := r.unsent[length:min(length+holeSize, len(r.unsent))]
		if r.sent+int64(length) >= headSize && bytes.Equal(block, zeroBlock[:len(block)]) {
			break
		}
		length += len(block)
	}
	return min(length, limit)
}

func (r *sparseReader) send(p, data []byte) (int, error) {
	if r.zeros > 0 {
		if err := r.skip(r.zeros); err != nil {
			return 0, err
		}
		r.zeros = 0
	}
	return copy(p, data), nil
}

// holeSocket adds hole packets to an upload. go-libvirt flushes each packet before it reads the next from the stream,
// and nothing else uses the connection, so a packet written during that read lands between two of its own.
type holeSocket struct {
	net.Conn
	serial atomic.Uint32
}

func (s *holeSocket) Write(p []byte) (int, error) {
	if s.serial.Load() == 0 && len(p) >= headerSize &&
		word(p, wordProgram) == remoteProgram && word(p, wordProcedure) == procedureVolumeUpload && word(p, wordType) == messageTypeCall {
		s.serial.Store(word(p, wordSerial))
	}
	return s.Conn.Write(p)
}

func (s *holeSocket) sendHole(length int64) error {
	packet := struct {
		Size, Program, Version, Procedure, Type, Serial, Status uint32

		Length int64
		Flags  uint32
	}{
		Program: remoteProgram, Version: protocolVersion, Procedure: procedureVolumeUpload,
		Type: messageTypeStreamHole, Serial: s.serial.Load(), Status: messageStatusContinue, Length: length,
	}
	packet.Size = uint32(binary.Size(packet))
	return binary.Write(s.Conn, binary.BigEndian, packet)
}
