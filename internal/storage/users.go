package storage

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// maxNamed bounds the users that are confirmed on the host for one message.
const maxNamed = 8

// User is one use of a volume: by a domain, or by an overlay.
type User struct {
	// Domain is empty for an overlay. Source is how the domain has the volume.
	Domain string
	inventory.Source
	// Overlay names an overlay, with its pool or else by its path.
	Overlay string
	// Host is empty for the host of the view.
	Host string
}

func (u User) String() string {
	name := "domain " + u.Domain
	if u.Domain == "" {
		name = "overlay " + u.Overlay
	}
	if u.Saved {
		name = "the saved guest of " + name + " (start it, or discard it with virsh managedsave-remove)"
	}
	if u.Host != "" {
		name += " on " + u.Host
	}
	return name
}

// Any is true of every user.
func (User) Any() bool { return true }

// Writes says that a running guest has the volume open for writing.
func (u User) Writes() bool { return u.Live && u.Writable }

// MayWrite says that a guest writes to the volume, or will once it starts.
func (u User) MayWrite() bool { return u.Writable }

// BuildsOn says that the user's data lies on top of the volume's, and is corrupt if that changes.
func (u User) BuildsOn() bool { return u.Domain == "" || (u.Backing && !u.Writable) }

// Users is the answer to "who uses this volume?".
type Users struct {
	Found []User
	// Unknown says what could not be asked, and so may use it too.
	Unknown []string
}

// Named lists the users that count, for a message. It is empty if there is none.
func (u Users) Named(counts func(User) bool) string {
	return strings.Join(u.Names(counts), ", ")
}

// Names names the first few of the users that count.
func (u Users) Names(counts func(User) bool) []string {
	var names []string
	for _, user := range u.Found {
		if name := user.String(); counts(user) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > maxNamed {
		names = append(names[:maxNamed], "and others")
	}
	return names
}

// subject is the volume that is asked about, as one host names it.
type subject struct {
	// Volume is as it was read on its own host, through origin.
	Volume
	origin View
	// ids and paths are its names on the host that is asked.
	ids   []hypervisor.VolumeID
	paths []string
}

func (v View) subjectOf(ctx context.Context, vol Volume) (subject, error) {
	s := subject{Volume: vol, origin: v, ids: []hypervisor.VolumeID{vol.ID}}
	if vol.Facts != nil && vol.Facts.Kind == storagexml.File {
		s.paths = []string{vol.Facts.Path}
		return s, nil
	}
	p, err := v.pool(ctx, vol.ID.Pool)
	if err != nil {
		return s, err
	}
	if s.paths = p.PathsOf(vol.ID.Name); vol.Facts != nil && !slices.Contains(s.paths, vol.Facts.Path) {
		s.paths = append(s.paths, vol.Facts.Path)
	}
	return s, nil
}

// Users looks afresh at everything that could use a volume: domains, overlays in and outside pools, whole chains,
// other names of its file, and the other hosts of a shared pool. It stops once it has found a user that counts.
func (v View) Users(ctx context.Context, vol Volume, counts func(User) bool) (Users, error) {
	shared, err := v.IsShared(ctx, vol.ID.Pool)
	if err != nil {
		return Users{}, err
	}
	if shared {
		// What the provider did through another host is in no reading that is older than the caller's lock.
		v = v.now()
	}
	s, err := v.subjectOf(ctx, vol)
	if err != nil {
		return Users{}, err
	}
	users, err := v.usersHere(ctx, s, counts)
	if err != nil || !shared || slices.ContainsFunc(users.Found, counts) {
		return users, err
	}
	others, err := v.usersOnPeers(ctx, s, counts)
	return Users{Found: append(users.Found, others.Found...), Unknown: append(users.Unknown, others.Unknown...)}, err
}

func (v View) usersHere(ctx context.Context, s subject, counts func(User) bool) (users Users, err error) {
	domains, err := v.domains(ctx, fresh.Afresh)
	if err != nil {
		return users, err
	}
	// A volume that waits for known users is looked at often, so that look must be cheap.
	if users.Found, err = v.knownUsers(ctx, s, domains, counts); err != nil || slices.ContainsFunc(users.Found, counts) {
		return users, err
	}

	pools, err := v.survey(ctx, s.ID.Pool, fresh.Afresh)
	if err != nil {
		return users, err
	}
	loose, err := v.looseFiles(ctx, pools, domains)
	if err == nil {
		loose, err = v.withMovedDisk(ctx, s, pools.pools, loose)
	}
	if err != nil {
		return users, err
	}
	users.Unknown = slices.Concat(pools.unknown, loose.unknown)
	for _, domain := range domains {
		// One that was read before it got stuck counts with what it had, so that it holds up only that.
		if domain.Unread && !domain.Known {
			v.wakeOnObject(hypervisor.KindDomain, domain.Name)
			users.Unknown = append(users.Unknown, fmt.Sprintf("domain %s does not answer", domain.Name))
		}
	}

	aliases, unknown, err := v.aliases(ctx, s, pools.pools, namedPaths(domains, v.catalog.basePaths(), loose), loose)
	if err != nil {
		return users, err
	}
	s.paths, users.Unknown = slices.Concat(s.paths, aliases), append(users.Unknown, unknown...)
	if users.Found, err = v.knownUsers(ctx, s, domains, counts); err != nil {
		return users, err
	}
	for _, file := range slices.Sorted(maps.Keys(loose.byPath)) {
		if base := loose.byPath[file].BackingPath; base != "" && slices.Contains(s.paths, path.Clean(base)) {
			users.Found = append(users.Found, User{Overlay: file})
		}
	}
	return users, nil
}

// withMovedDisk adds the file to which an administrator moved the disk, as by a snapshot. It outlives the domain that named it.
func (v View) withMovedDisk(ctx context.Context, s subject, pools []*pool, loose looseFiles) (looseFiles, error) {
	if len(s.paths) == 0 {
		return loose, nil
	}
	move, err := LookUpMove(ctx, v.Conn, s.paths[0])
	if move == nil {
		return loose, err
	}
	w := chainWalk{View: v, known: v.catalog.byPath(), looseFiles: looseFiles{byPath: maps.Clone(loose.byPath), unknown: slices.Clone(loose.unknown)}}
	err = w.follow(ctx, pools, []string{move.To})
	return w.looseFiles, err
}

// knownUsers goes by the domains and the catalog.
func (v View) knownUsers(ctx context.Context, s subject, domains []*inventory.Domain, counts func(User) bool) (users []User, err error) {
	if counts(User{}) {
		if users, err = v.knownOverlays(ctx, s.paths); err != nil {
			return nil, err
		}
	}
	attached := attachmentsOf(s, domains)
	v.wakeOnUsers(attached)
	return append(users, attached...), nil
}

func (v View) wakeOnUsers(attached []User) {
	for _, user := range attached[:min(len(attached), 2*maxNamed)] {
		v.wakeOnObject(hypervisor.KindDomain, user.Domain)
	}
}

// Attachments gives the domains of this host that name the volume.
func (v View) Attachments(ctx context.Context, vol Volume, f fresh.Level) ([]User, error) {
	s, err := v.subjectOf(ctx, vol)
	if err != nil {
		return nil, err
	}
	domains, err := v.domains(ctx, f)
	return attachmentsOf(s, domains), err
}

func attachmentsOf(s subject, domains []*inventory.Domain) (found []User) {
	for _, domain := range domains {
		for _, source := range domain.Sources {
			name := source.Path
			if source.Protocol == "rbd" {
				name = source.Name
			}
			if slices.Contains(s.paths, name) || slices.Contains(s.ids, hypervisor.VolumeID{Pool: source.Pool, Name: source.Volume}) {
				found = append(found, User{Domain: domain.Name, Source: source})
			}
		}
	}
	return found
}

// Overlays gives the overlays of a volume that lie in this host's pools. A pool that does not answer counts with what it had.
func (v View) Overlays(ctx context.Context, vol Volume, f fresh.Level) (Users, error) {
	s, err := v.subjectOf(ctx, vol)
	if err != nil {
		return Users{}, err
	}
	pools, err := v.survey(ctx, vol.ID.Pool, f)
	if err != nil {
		return Users{}, fmt.Errorf("look for overlays: %w", err)
	}
	if f == fresh.Afresh {
		namesakes := slices.DeleteFunc(v.catalog.basePaths(), func(base string) bool { return path.Base(base) != vol.ID.Name })
		aliases, _, err := v.aliases(ctx, s, pools.pools, namesakes, looseFiles{})
		if err != nil {
			return Users{}, err
		}
		s.paths = append(s.paths, aliases...)
	}
	found, err := v.knownOverlays(ctx, s.paths)
	return Users{Found: found}, err
}

// knownOverlays confirms the catalog's candidates, from the last, which tends to be deleted last: so a waiting resource is woken seldom.
func (v View) knownOverlays(ctx context.Context, bases []string) (found []User, err error) {
	for _, base := range bases {
		for _, id := range slices.Backward(v.catalog.overlaysOf(base)) {
			name, err := v.confirmOverlay(ctx, id, base)
			if err != nil {
				return nil, err
			}
			if name == "" {
				continue
			}
			v.wakeOnObject(hypervisor.KindVolume, id.Name)
			if found = slices.Insert(found, 0, User{Overlay: name}); len(found) > maxNamed {
				return found, nil
			}
		}
	}
	return found, nil
}

// confirmOverlay names a volume for a message if it still has that base, or may have it.
func (v View) confirmOverlay(ctx context.Context, id hypervisor.VolumeID, base string) (name string, err error) {
	r, err := v.Record(ctx, id)
	if err != nil {
		return "", err
	}
	format, c := "", v.catalog
	if r != nil {
		format = r.State.Format
	}
	facts, err := v.read(ctx, id, format)
	if hypervisor.IsVolumeGone(err) && r != nil {
		var found content
		if found, err = v.missingOrUnmounted(ctx, &Volume{ID: id}); found == unseen {
			return id.String() + " (its pool is not mounted)", nil
		}
	}
	switch last := c.lastRead(id).Path; {
	case err == nil && path.Clean(facts.BackingPath) == base:
		return id.String(), nil
	case hypervisor.IsPoolStuck(err):
		return id.String(), nil
	case hypervisor.IsPoolDown(err) && r != nil:
		v.wakeOnObject(hypervisor.KindPool, id.Pool)
		return fmt.Sprintf("%s (its pool is missing or inactive; if that overlay is gone for good, run %s)", id, ForgetCommand(id)), nil
	case hypervisor.IsPoolDown(err) && last != "":
		// Without a record, only its file can speak for it.
		if file, err := v.readPath(ctx, nil, last); err != nil || (file != nil && path.Clean(file.BackingPath) == base) {
			return last, ignoreRefusal(err)
		}
	case hypervisor.IsRefused(err) && !hypervisor.IsVolumeGone(err) && !hypervisor.IsPoolDown(err):
		return id.String() + " (it cannot be read)", nil
	case ignoreRefusal(err) != nil:
		return "", err
	}
	if facts.Path == "" && (r == nil || r.State.Phase == complete) {
		c.noteGone(id)
	}
	return "", nil
}
