package bootconfig_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/iso9660"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/providerlibvirt/provider-libvirt/internal/bootconfig"
)

const ignitionConfig = `{"ignition":{"version":"3.4.0"}}`

// readISO reads an image back with another implementation.
func readISO(t rapid.TB, dir string, image []byte) (label string, files map[string]string) {
	path := filepath.Join(dir, "image.iso")
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	check(os.WriteFile(path, image, 0o600))
	storage, err := file.OpenFromPath(path, true)
	check(err)
	defer func() { check(storage.Close()) }()
	iso, err := iso9660.Read(storage, int64(len(image)), 0, 2048)
	check(err)
	files = map[string]string{}
	check(fs.WalkDir(iso, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(iso, name)
		files[name] = string(content)
		return err
	}))
	return strings.TrimSpace(iso.Label()), files
}

func must(t *testing.T) func(bootconfig.Payload, error) bootconfig.Payload {
	return func(payload bootconfig.Payload, err error) bootconfig.Payload {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return payload
	}
}

func TestTheCloudInitDiskHoldsAnyBytesExactly(t *testing.T) {
	dir := t.TempDir()
	content := rapid.Custom(func(t *rapid.T) []byte {
		size := rapid.SampledFrom([]int{0, 1, 2047, 2048, 2049, 4096, 70000}).Draw(t, "size")
		return bytes.Repeat(rapid.SliceOfN(rapid.Byte(), 7, 7).Draw(t, "pattern"), size)[:size]
	})
	rapid.Check(t, func(t *rapid.T) {
		in := bootconfig.NoCloud{
			UserData: content.Draw(t, "user"), VendorData: content.Draw(t, "vendor"), NetworkConfig: []byte("version: 2\n"),
			DefaultInstanceID: "id", DefaultHostname: "web",
		}
		payload, err := bootconfig.CloudInit(in)
		if err != nil {
			t.Fatal(err)
		}
		want := map[string]string{"user-data": string(in.UserData), "meta-data": "instance-id: \"id\"\nlocal-hostname: \"web\"\n", "network-config": "version: 2\n"}
		if len(in.VendorData) > 0 {
			want["vendor-data"] = string(in.VendorData)
		}
		label, got := readISO(t, dir, payload.Data)
		if diff := cmp.Diff(want, got); diff != "" || label != "cidata" {
			t.Fatalf("label %q, files: %s", label, diff)
		}
	})
}

func TestMetaDataIsCompletedAndNeverOverruledByDefaults(t *testing.T) {
	for name, tc := range map[string]struct{ metaData, instanceID, want string }{
		"only comments":   {"# nothing\n", "", "instance-id: \"uuid\"\nlocal-hostname: \"no\"\n"},
		"its own keys":    {"local-hostname: db\ninstance-id: i-1\n", "", "local-hostname: db\ninstance-id: i-1\n"},
		"the field wins":  {"instance-id: i-1\n", "007", "instance-id: \"007\"\nlocal-hostname: \"no\"\n"},
		"JSON, with more": {`{"zone": "a"}`, "", "{\"zone\": \"a\", instance-id: \"uuid\", local-hostname: \"no\"}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			payload := must(t)(bootconfig.CloudInit(bootconfig.NoCloud{MetaData: []byte(tc.metaData), InstanceID: tc.instanceID, DefaultInstanceID: "uuid", DefaultHostname: "no"}))
			_, files := readISO(t, t.TempDir(), payload.Data)
			if diff := cmp.Diff(map[string]string{"meta-data": tc.want, "user-data": ""}, files); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestBadContentIsNamedAndNotQuoted(t *testing.T) {
	failure := func(_ bootconfig.Payload, err error) error { return err }
	for want, err := range map[string]error{
		"ignition.config is not JSON: it breaks at byte 1": failure(bootconfig.Ignition([]byte("hunter2: flatcar"), "", "x86_64")),
		"it breaks at byte 0":                              failure(bootconfig.Ignition(nil, "", "x86_64")),
		"it must be an object":                             failure(bootconfig.Ignition([]byte(`"hunter2"`), "", "s390x")),
		`such as {"ignition"`:                              failure(bootconfig.Ignition([]byte("null"), "", "x86_64")),
		"combustion.script is empty":                       failure(bootconfig.Combustion([]byte("\n"), "x86_64")),
		"cloudInit.metaData is not a YAML mapping":         failure(bootconfig.CloudInit(bootconfig.NoCloud{MetaData: []byte("a: *hunter2")})),
		"cloudInit.networkConfig is not a YAML mapping":    failure(bootconfig.CloudInit(bootconfig.NoCloud{NetworkConfig: []byte("- hunter2")})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and none of the input", err, want)
		}
	}
}

func TestIgnitionAndCombustionUseFwCfgWhereThereIsOne(t *testing.T) {
	for want, payload := range map[string]bootconfig.Payload{
		"opt/com.coreos/config":              must(t)(bootconfig.Ignition([]byte(ignitionConfig), "", "x86_64")),
		"opt/org.flatcar-linux/config":       must(t)(bootconfig.Ignition([]byte(ignitionConfig), "opt/org.flatcar-linux/config", "aarch64")),
		"opt/org.opensuse.combustion/script": must(t)(bootconfig.Combustion([]byte(ignitionConfig), "riscv64")),
	} {
		if payload.FwCfgName != want || string(payload.Data) != ignitionConfig {
			t.Errorf("got %q in %q, want the input unchanged in %q", payload.Data, payload.FwCfgName, want)
		}
	}
}

func TestIgnitionWithAByteOrderMarkIsTheSameConfig(t *testing.T) {
	for _, saved := range []string{"\ufeff{}", "\xff\xfe{\x00}\x00", "\xfe\xff\x00{\x00}"} {
		if got := must(t)(bootconfig.Ignition([]byte(saved), "", "x86_64")); string(got.Data) != "{}" {
			t.Errorf("%q became %q", saved, got.Data)
		}
	}
}

func TestIgnitionAndCombustionAreDisksWithoutFwCfg(t *testing.T) {
	for _, arch := range []string{"s390x", "ppc64le"} {
		ignition := must(t)(bootconfig.Ignition([]byte(ignitionConfig), "opt/a/b", arch))
		if ignition.FwCfgName != "" || ignition.Disk("/p").Serial != "ignition" || len(ignition.Data)%512 != 0 || string(bytes.TrimRight(ignition.Data, "\x00")) != ignitionConfig {
			t.Errorf("%s: Ignition would not find its config in %+v", arch, ignition)
		}
		combustion := must(t)(bootconfig.Combustion([]byte("#!/bin/sh"), arch))
		label, files := readISO(t, t.TempDir(), combustion.Data)
		if combustion.FwCfgName != "" || label != "combustion" || !cmp.Equal(files, map[string]string{"combustion/script": "#!/bin/sh"}) {
			t.Errorf("%s: Combustion would not find its script: label %q, files %v", arch, label, files)
		}
	}
}

// A release that changed these names would give every guest a new volume, and restart those whose policy is Automatic.
func TestVolumeNamesAreTheSameInEveryRelease(t *testing.T) {
	noCloud := bootconfig.NoCloud{UserData: []byte("#cloud-config\n"), MetaData: []byte("keys:\n- a\n"), DefaultInstanceID: "id", DefaultHostname: "web"}
	got := []string{
		must(t)(bootconfig.CloudInit(noCloud)).VolumeName("u"),
		must(t)(bootconfig.CloudInit(noCloud)).VolumeName("v"),
		must(t)(bootconfig.Ignition([]byte(ignitionConfig), "", "x86_64")).VolumeName("u"),
		must(t)(bootconfig.Ignition([]byte(ignitionConfig), "", "s390x")).VolumeName("u"),
		must(t)(bootconfig.Combustion([]byte("true"), "x86_64")).VolumeName("u"),
		must(t)(bootconfig.Combustion([]byte("true"), "s390x")).VolumeName("u"),
	}
	want := []string{
		"u-cloudinit-71ec37b1442063d6.iso",
		"v-cloudinit-9fe239455cbdc3d2.iso",
		"u-ignition-0fd441ead0bd7a02.ign",
		"u-ignition-cf626caac2c16fa3.img",
		"u-combustion-28f5f2e37e86399a.sh",
		"u-combustion-fd994643bbbd2ce5.iso",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
