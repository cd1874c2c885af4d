package hypervisor

import (
	"bytes"
	"encoding/binary"
)

// Numbers of libvirt's protocol for downloads.
const (
	procedureVolumeDownload = 209
	messageTypeReply        = 1
	messageStatusOK         = 0
	wordLength              = 0
)

// streamOrder gives go-libvirt the frames of a stream in the only order that it survives: the reply, the data, and one end.
//
// libvirt may send a download's data before the reply, which go-libvirt would take for an empty download. It also answers
// each hole still in flight when an upload has failed, and go-libvirt can deadlock on a frame for a call that is just returning.
type streamOrder struct {
	// replied is the serial of the last download that has had its reply, and ended that of the last call that is over.
	replied, ended uint32
}

// next says whether a frame is to be passed on, and gives a frame to go before it, if any.
func (o *streamOrder) next(header []byte) (before []byte, pass bool) {
	if isEvent(header) {
		return nil, true
	}
	serial, status := word(header, wordSerial), word(header, wordStatus)
	isDownload := word(header, wordProgram) == remoteProgram && word(header, wordProcedure) == procedureVolumeDownload
	if (serial == o.ended && serial != 0) || (isDownload && status == messageStatusOK) {
		return nil, false
	}
	if status == messageStatusError || (status == messageStatusContinue && word(header, wordLength) == headerSize) {
		o.ended = serial
	}
	if isDownload && status == messageStatusContinue && o.replied != serial {
		o.replied, before = serial, bytes.Clone(header)
		for index, value := range map[int]uint32{wordLength: headerSize, wordType: messageTypeReply, wordStatus: messageStatusOK} {
			binary.BigEndian.PutUint32(before[4*index:], value)
		}
	}
	return before, true
}
