package hypervisor

import (
	"encoding/binary"
	"strings"
	"testing"
)

func TestDownloadReachesGoLibvirtInOrder(t *testing.T) {
	const stream = 3
	frame := func(length, kind, status uint32) string {
		header, _ := binary.Append(nil, binary.BigEndian, []uint32{length, remoteProgram, protocolVersion, procedureVolumeDownload, kind, 7, status})
		return string(header)
	}
	frames := map[string]string{
		"reply": frame(headerSize, messageTypeReply, messageStatusOK), "refusal": frame(99, messageTypeReply, messageStatusError),
		"data": frame(99, stream, messageStatusContinue), "end": frame(headerSize, stream, messageStatusContinue), "error": frame(99, stream, messageStatusError),
	}
	for sent, want := range map[string]string{
		"reply data data end":    "reply data data end",
		"data reply end":         "reply data end",
		"data end reply end":     "reply data end",
		"reply end":              "reply end",
		"refusal":                "refusal",
		"data reply error error": "reply data error",
	} {
		var order streamOrder
		var got, wanted string
		for name := range strings.FieldsSeq(sent) {
			if before, pass := order.next([]byte(frames[name])); pass {
				got += string(before) + frames[name]
			}
		}
		for name := range strings.FieldsSeq(want) {
			wanted += frames[name]
		}
		if got != wanted {
			t.Errorf("%s: got %x, want %s", sent, got, want)
		}
	}
}
