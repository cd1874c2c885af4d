package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Names from Crossplane's xpkg specification.
const (
	layerAnnotation = "io.crossplane.xpkg"
	objectsLayer    = "base"
	objectsFile     = "package.yaml"
	examplesLayer   = "upbound"
	examplesFile    = ".up/examples.yaml"
)

// content is what makes an image a Crossplane package: two streams of YAML documents.
type content struct {
	objects, examples []byte
}

func readContent(repository fs.FS, s source) (content, error) {
	var c content
	var err error
	if c.objects, err = readStream(repository, s.objects); err != nil {
		return content{}, err
	}
	c.examples, err = readStream(repository, s.examples)
	return c, err
}

func readStream(repository fs.FS, patterns []string) ([]byte, error) {
	var stream bytes.Buffer
	for _, pattern := range patterns {
		files, err := fs.Glob(repository, pattern)
		if err != nil {
			return nil, err
		}
		if len(files) == 0 {
			return nil, fmt.Errorf("no file matches %s: run from the root of the repository", pattern)
		}
		for _, file := range files {
			documents, err := fs.ReadFile(repository, file)
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(&stream, "---\n%s\n", bytes.TrimSpace(bytes.TrimPrefix(documents, []byte("---\n"))))
		}
	}
	return stream.Bytes(), nil
}

func (c content) addTo(image v1.Image) (v1.Image, error) {
	image, err := addLabelledLayer(image, objectsLayer, entry{name: objectsFile, mode: 0o644, data: c.objects})
	if err != nil {
		return nil, err
	}
	return addLabelledLayer(image, examplesLayer, entry{name: examplesFile, mode: 0o644, data: c.examples})
}

// addLabelledLayer keeps the layer's annotation in a label until the image is pushed, as Crossplane's
// own tool does, because an .xpkg file cannot hold annotations.
func addLabelledLayer(image v1.Image, annotation string, file entry) (v1.Image, error) {
	layer, err := newLayer(file)
	if err != nil {
		return nil, err
	}
	digest, err := layer.Digest()
	if err != nil {
		return nil, err
	}
	image, err = mutate.AppendLayers(image, layer)
	if err != nil {
		return nil, err
	}
	current, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	config := current.Config.DeepCopy()
	if config.Labels == nil {
		config.Labels = map[string]string{}
	}
	config.Labels[layerLabel(digest)] = annotation
	return mutate.Config(image, *config)
}

func layerLabel(digest v1.Hash) string { return layerAnnotation + ":" + digest.String() }

// annotateLayers turns the labels of addLabelledLayer into annotations, so that Crossplane downloads only the layer that it reads.
func annotateLayers(image v1.Image, config *v1.ConfigFile) (v1.Image, error) {
	layers, err := image.Layers()
	if err != nil {
		return nil, err
	}
	additions := make([]mutate.Addendum, len(layers))
	for i, layer := range layers {
		digest, err := layer.Digest()
		if err != nil {
			return nil, err
		}
		additions[i].Layer = layer
		if annotation, ok := config.Config.Labels[layerLabel(digest)]; ok {
			additions[i].Annotations = map[string]string{layerAnnotation: annotation}
		}
	}
	annotated, err := mutate.Append(empty.Image, additions...)
	if err != nil {
		return nil, err
	}
	return mutate.ConfigFile(annotated, config)
}

// entry is a file of a layer, or a folder if its name ends in a slash.
type entry struct {
	name string
	mode int64
	data []byte
}

// newLayer stores no times, so the same input gives the same digest.
func newLayer(entries ...entry) (v1.Layer, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, e := range entries {
		if err := writer.WriteHeader(&tar.Header{Name: e.name, Mode: e.mode, Size: int64(len(e.data))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(e.data); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
}
