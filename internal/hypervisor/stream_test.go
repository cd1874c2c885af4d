package hypervisor

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/digitalocean/go-libvirt"
	"pgregory.net/rapid"
)

func streamFrame(messageType, status uint32, body []byte) []byte {
	header := frameHeader{uint32(headerSize + len(body)), remoteProgram, protocolVersion, procedureVolumeDownload, messageType, 7, status}
	frame, _ := binary.Append(nil, binary.BigEndian, header)
	return append(frame, body...)
}

func errorFrame(messageType uint32, message string) []byte {
	body, _ := binary.Append(nil, binary.BigEndian, []uint32{uint32(libvirt.ErrSystemError), 0, 1, uint32(len(message))})
	return streamFrame(messageType, messageStatusError, append(body, message...))
}

// receive passes frames through a wire that has a download. It gives what that got, and what is left for go-libvirt.
func receive(frames ...[]byte) (s *stream, content, passed []byte) {
	var sink bytes.Buffer
	s = newStream(procedureVolumeDownload, io.Discard, &sink)
	w := &wire{in: bufio.NewReader(bytes.NewReader(slices.Concat(frames...))), fail: func(error) {}, opened: make(chan struct{})}
	close(w.opened)
	w.stream.Store(s)
	passed, _ = io.ReadAll(w)
	return s, sink.Bytes(), passed
}

// send gives the frames of an upload, as those of a download, so that receive takes them.
func send(upload Upload) (s *sender, frames []byte, err error) {
	var socket bytes.Buffer
	s = &sender{stream: newStream(procedureVolumeDownload, &socket, io.Discard), Upload: upload}
	err = s.sendAll()
	return s, socket.Bytes(), err
}

func TestDownloadGivesZerosForHolesWhereverTheReplyComes(t *testing.T) {
	reply := streamFrame(messageTypeReply, messageStatusOK, nil)
	frames := [][]byte{
		streamFrame(messageTypeStream, messageStatusContinue, []byte("before")),
		streamFrame(messageTypeStreamHole, messageStatusContinue, []byte{0, 0, 0, 0, 0, 2, 0, 1, 0, 0, 0, 0}),
		streamFrame(messageTypeStream, messageStatusContinue, []byte("after")),
		streamFrame(messageTypeStream, messageStatusContinue, nil),
	}
	want := slices.Concat([]byte("before"), make([]byte, 0x20001), []byte("after"))
	for at := range len(frames) + 1 {
		s, content, passed := receive(slices.Insert(slices.Clone(frames), at, reply)...)
		if err := s.await(t.Context()); err != nil || !bytes.Equal(content, want) || !bytes.Equal(passed, reply) {
			t.Errorf("reply after %d frames: got %d bytes and error %v, and go-libvirt got %x", at, len(content), err, passed)
		}
	}
}

func TestStreamFailsWithItsFirstError(t *testing.T) {
	reply := streamFrame(messageTypeReply, messageStatusOK, nil)
	s, _, passed := receive(reply, errorFrame(messageTypeStream, "disk full"), errorFrame(messageTypeReply, "unexpected hole"))
	for _, err := range []error{s.await(t.Context()), s.finish(t.Context())} {
		if !IsSystemError(err) || err.Error() != "disk full" || !bytes.Equal(passed, reply) {
			t.Errorf("got error %v, and go-libvirt got %x", err, passed)
		}
	}

	refusal := errorFrame(messageTypeReply, "no such volume")
	if _, _, passed := receive(refusal); !bytes.Equal(passed, refusal) {
		t.Errorf("of a refused call go-libvirt got %x", passed)
	}
}

func TestUploadIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var content []byte
		for _, length := range rapid.SliceOfN(rapid.IntRange(0, 5*holeSize), 0, 6).Draw(t, "runs") {
			content = append(content, bytes.Repeat([]byte{rapid.ByteMax(1).Draw(t, "fill")}, length)...)
		}
		s, frames, err := send(Upload{Content: iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(content))), Sparse: rapid.Bool().Draw(t, "sparse")})
		if _, got, _ := receive(frames); err != nil || !bytes.Equal(got, content) || s.length != uint64(len(content)) || s.data < min(s.length, headSize) {
			t.Fatalf("%d bytes arrived as %d, of which %d as data; error %v", len(content), len(got), s.data, err)
		}
	})
}

func TestSparseUploadSkipsZerosButForTheHeadAndTheLastByte(t *testing.T) {
	const data = headSize + holeSize + 1
	content := make([]byte, 100*holeSize)
	content[50*holeSize] = 1
	if s, _, err := send(Upload{Content: bytes.NewReader(content), Sparse: true, Limit: data}); err != nil || s.data != data {
		t.Errorf("sent %d bytes with error %v, want %d", s.data, err, data)
	}
	if _, _, err := send(Upload{Content: bytes.NewReader(content), Sparse: true, Limit: data - 1}); !errors.Is(err, contentError{ErrOverLimit}) {
		t.Errorf("over the limit: got error %v", err)
	}
}

func TestUploadFailsWithItsContent(t *testing.T) {
	cut := io.MultiReader(bytes.NewReader(make([]byte, 100)), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, _, err := send(Upload{Content: cut, Sparse: true}); !errors.Is(err, contentError{io.ErrUnexpectedEOF}) {
		t.Errorf("got error %v, want the content's", err)
	}
}
