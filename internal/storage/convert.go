package storage

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/image"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// conversion is an import whose image has another format than its volume. The image is uploaded to a staging file,
// and libvirt makes the volume from that with qemu-img.
//
// libvirt would go by its own guess of the file's format, which may be out of date and is never vhdx.
// So it gets an empty qcow2 overlay of the file, whose header has the format and the size that the provider has checked.
type conversion struct {
	*Maker
	content *image.Image
	staging Staging
	// files is the staging pool, and permissions are those of a file in it.
	files       *hypervisor.Pool
	permissions *v1alpha1.Permissions
	// size is the disk's. needed is the least room that the import takes in the staging pool.
	size, needed uint64
	// release gives back the room that is promised at present.
	release func()
	// refused says that libvirt has failed to convert.
	refused bool
}

func (m *Maker) importConverted(ctx context.Context, content *image.Image, described storagexml.Content, needed uint64) error {
	creation, err := storagexml.Converted(m.spec, m.place, described)
	if err != nil {
		return image.Unusable("%v", err)
	}
	if m.backend.Kind != storagexml.File {
		if err := m.checkFree(ctx, m.id.Pool, max(described.Size, storagexml.Capacity(m.spec))); err != nil {
			return err
		}
	}
	pool, err := m.stagingPool(ctx)
	if err != nil {
		return err
	}
	c := &conversion{Maker: m, content: content, staging: newStaging(pool), needed: needed, release: func() {}}
	if pool == m.id.Pool {
		c.permissions = m.spec.Permissions
	}
	s := steps{Creation: creation, staging: c.staging, slow: true, prepare: c.prepare, fill: c.fill}
	s.create = func(ctx context.Context, conn *hypervisor.Conn) error {
		return c.convert(ctx, conn, m.pool, creation.XML)
	}
	if c.viaRawFile() {
		s.create = m.createFrom(creation.XML)
	}
	err = m.make(ctx, s)
	c.release()
	if !c.refused || !hypervisor.IsRefused(err) {
		return err
	}
	// libvirt has one code for all that qemu-img fails at. With room for it, the image is to blame.
	if _, roomErr := m.checkRoomAgain(ctx, &NoRoomError{Pool: pool, Needed: c.needed}); roomErr != nil {
		return roomErr
	}
	if m.backend.Kind != storagexml.File {
		// That code also covers a device that cannot be made, such as a logical volume with a name that LVM refuses.
		return image.Unusable("the host cannot convert the %s image into volume %s (%v); check the volume's name, and the image with qemu-img check", image.FormatName(content.Format), m.id, err)
	}
	return image.Unusable("the host cannot convert the %s image: check it with qemu-img check (%v)", image.FormatName(content.Format), err)
}

// viaRawFile says that libvirt cannot convert into the volume's pool, so that the result must be copied there.
func (c *conversion) viaRawFile() bool {
	return c.backend.Clones == storagexml.NoClones
}

// prepare makes the staging files.
func (c *conversion) prepare(ctx context.Context, made *RecordState) error {
	sure := context.WithoutCancel(ctx)
	staged, room, err := c.stage(ctx)
	if err != nil {
		return err
	}
	var data int64
	err = c.dedicated(ctx, func(conn *hypervisor.Conn) (err error) {
		data, err = image.Measure(&volumeReader{ctx: ctx, conn: conn, id: c.staging.image(), length: int64(staged.Length)}, int64(staged.Length))
		return err
	})
	if err != nil {
		return err
	}
	if c.size = uint64(c.content.VirtualSize); c.size == 0 {
		c.size, data = staged.Length, int64(staged.Allocation)
	}
	if c.backend.Kind == storagexml.File || c.viaRawFile() {
		if err := c.reserveResult(ctx, staged.Allocation, uint64(data), room); err != nil {
			return err
		}
	}
	if err := c.makeOverlay(sure, staged.Path); err != nil {
		return err
	}
	if c.viaRawFile() {
		xml, err := storagexml.NewFile(c.staging.raw().Name, storagexml.Raw, c.permissions)
		if err == nil {
			err = c.dedicated(sure, func(conn *hypervisor.Conn) error { return c.convert(sure, conn, c.files, xml) })
		}
		if err != nil {
			return err
		}
	}
	// The download took long, and from here on whatever has the volume's name counts as the provider's.
	if taken, err := c.now().Appeared(ctx, c.id); err != nil {
		return err
	} else if taken {
		return c.nameTaken()
	}
	made.Staging.Converting = true
	return c.WriteRecord(ctx, *made)
}

// stage uploads the image. It gives the file, and the room that the staging pool had before.
func (c *conversion) stage(ctx context.Context) (staged storagexml.Facts, room uint64, err error) {
	id := c.staging.image()
	xml, err := storagexml.NewFile(id.Name, storagexml.Raw, c.permissions)
	if err != nil {
		return staged, 0, err
	}
	err = c.inStagingPool(ctx, id.Pool, func() (err error) {
		var release func()
		if room, release, err = c.reserve(ctx, id.Pool, c.needed); err != nil {
			return err
		}
		c.release = release
		if c.files, err = c.Conn.Pool(ctx, id.Pool); err != nil {
			return err
		}
		return c.Conn.CreateVolume(context.WithoutCancel(ctx), c.files, xml)
	})
	if err != nil {
		return staged, 0, err
	}
	if err := c.Conn.UploadVolume(ctx, id, hypervisor.Upload{Content: &counted{Reader: c.content}, Sparse: true, Limit: room}); err != nil {
		return staged, 0, overLimit(err, id.Pool, room)
	}
	volume, err := c.Conn.Volume(ctx, id)
	if err != nil {
		return staged, 0, err
	}
	return storagexml.Read(volume, storagexml.Raw), room, nil
}

// reserveResult promises the converted file its room, since nothing can stop qemu-img before it fills the pool.
// The room from before the upload counts too, as libvirt does not measure a pool while it is busy with another volume.
func (c *conversion) reserveResult(ctx context.Context, staged, data, roomBefore uint64) error {
	c.release()
	c.release, c.needed = func() {}, staged+data
	if c.needed > roomBefore {
		return &NoRoomError{Pool: c.staging.Pool, Needed: c.needed, Room: roomBefore}
	}
	_, release, err := c.reserve(ctx, c.staging.Pool, data)
	if noRoom, ok := errors.AsType[*NoRoomError](err); ok {
		return &NoRoomError{Pool: noRoom.Pool, Needed: c.needed, Room: noRoom.Room + staged}
	}
	if err == nil {
		c.release = release
	}
	return err
}

func (c *conversion) makeOverlay(ctx context.Context, imagePath string) error {
	id := c.staging.overlay()
	xml, err := storagexml.RawOverlay(id.Name, imagePath, c.size, c.permissions)
	if err != nil {
		return err
	}
	if err := c.Conn.CreateVolume(ctx, c.files, xml); err != nil {
		return err
	}
	header, err := c.Conn.ReadVolume(ctx, id, 0, sectorSize)
	if err != nil {
		return err
	}
	if err := setBase(header, storagexml.DiskFormat(c.content.Format), c.size); err != nil {
		return err
	}
	return c.overwrite(ctx, id, 0, header)
}

const sectorSize = 512

// setBase rewrites the header of an empty qcow2 overlay of a raw file, so that it shows a base of that format and size.
func setBase(header []byte, format string, size uint64) error {
	const sizeOffset, baseFormatExtension, paddedLength = 24, "\xe2\x79\x2a\xca", 8
	extension := func(format string) []byte {
		text := binary.BigEndian.AppendUint32([]byte(baseFormatExtension), uint32(len(format)))
		return append(append(text, format...), make([]byte, paddedLength-len(format))...)
	}
	at := bytes.Index(header, extension(storagexml.Raw))
	if at < 0 {
		return errors.New("libvirt has made an overlay that does not name the format of its base")
	}
	copy(header[at:], extension(format))
	binary.BigEndian.PutUint64(header[sizeOffset:], (size+sectorSize-1)/sectorSize*sectorSize)
	return nil
}

func (c *conversion) convert(ctx context.Context, conn *hypervisor.Conn, into *hypervisor.Pool, xml string) error {
	err := conn.CloneVolume(ctx, into, xml, c.staging.overlay())
	c.refused = hypervisor.IsRefused(err) && !hypervisor.IsNameTaken(err) && !hypervisor.IsNotFound(err)
	return err
}

// fill removes the staging files, and gives the volume its capacity.
func (c *conversion) fill(ctx context.Context, made *RecordState) error {
	if c.viaRawFile() {
		raw := c.Conn.DownloadVolume(ctx, c.staging.raw(), 0, 0)
		defer raw.Close()
		if err := c.Conn.UploadVolume(ctx, c.id, hypervisor.Upload{Content: raw, Sparse: true}); err != nil {
			return fmt.Errorf("copy the converted image: %w", err)
		}
	}
	if err := c.removeStaging(ctx, c.staging); err != nil {
		return err
	}
	made.Staging = Staging{}
	facts, err := c.readNew(ctx, made.Format)
	if err != nil {
		return err
	}
	if storagexml.DiskFormat(facts.Format) == storagexml.Raw && facts.Kind == storagexml.File && facts.Length > 0 {
		if err := c.checkContent(ctx, facts.Length); err != nil {
			return err
		}
	}
	return c.finish(ctx, made.Format, c.size)
}

// checkContent refuses a raw file whose disk is itself an image that names another file, since libvirt would take it for that image.
func (c *conversion) checkContent(ctx context.Context, length uint64) error {
	return c.dedicated(ctx, func(conn *hypervisor.Conn) error {
		err := image.CheckSafe(&volumeReader{ctx: ctx, conn: conn, id: c.id, length: int64(length)})
		if image.IsUnusable(err) {
			return image.Unusable("the image's disk is itself an image: %v", err)
		}
		return err
	})
}

// volumeReader reads a volume at any offset. It reads ahead, since each read costs the host a stream.
type volumeReader struct {
	ctx    context.Context
	conn   *hypervisor.Conn
	id     hypervisor.VolumeID
	length int64

	window []byte
	start  int64
}

func (r *volumeReader) ReadAt(p []byte, offset int64) (n int, err error) {
	const readAhead = 128 << 10
	if offset >= r.length {
		return 0, io.EOF
	}
	if end := min(offset+int64(len(p)), r.length); offset < r.start || end > r.start+int64(len(r.window)) {
		end = min(max(end, offset+readAhead), r.length)
		r.start = offset
		if r.window, err = r.conn.ReadVolume(r.ctx, r.id, uint64(offset), uint64(end-offset)); err != nil {
			return 0, err
		}
	}
	if n = copy(p, r.window[offset-r.start:]); n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
