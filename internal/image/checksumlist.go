package image

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// listedSum is one line of a list of checksums.
type listedSum struct {
	// algorithm is empty if the line does not say, and file if the line has a digest alone.
	algorithm, hex, file string
}

var (
	// gnuLine is "HEX  NAME" or "HEX *NAME", as sha256sum writes, or a digest alone. A leading backslash says that the name has escapes.
	gnuLine = regexp.MustCompile(`^(\\?)(?:([\w-]+):\s*)?([[:xdigit:]]{32,128})(?:\s+\*?(.*))?$`)
	// bsdLine is "SHA256 (NAME) = HEX", with or without the spaces.
	bsdLine = regexp.MustCompile(`^(\\?)([\w/-]+)\s*\((.*)\)\s*=\s*([[:xdigit:]]{32,128})$`)

	nameEscapes    = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r")
	algorithmSpelt = strings.NewReplacer("sha2-", "sha", "sha-", "sha")
)

// parseChecksums reads the lines of a list that hold a checksum, and skips comments and any other.
// Of a signed list it reads the signed part. It does not check the signature.
func parseChecksums(list []byte) []listedSum {
	text := decodeText(list)
	if _, signed, isSigned := strings.Cut(text, "-----BEGIN PGP SIGNED MESSAGE-----"); isSigned {
		text, _, _ = strings.Cut(signed, "-----BEGIN PGP SIGNATURE-----")
	}
	var sums []listedSum
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		// A signer may put a dash before any line.
		line = strings.TrimSpace(strings.TrimPrefix(line, "- "))
		var escaped string
		var sum listedSum
		if m := bsdLine.FindStringSubmatch(line); m != nil {
			escaped, sum = m[1], listedSum{algorithm: m[2], file: m[3], hex: m[4]}
		} else if m := gnuLine.FindStringSubmatch(line); m != nil {
			escaped, sum = m[1], listedSum{algorithm: m[2], hex: m[3], file: m[4]}
		} else {
			continue
		}
		if escaped != "" {
			sum.file = nameEscapes.Replace(sum.file)
		}
		if sum.file == "-" || sum.file == "stdin" {
			sum.file = ""
		}
		sum.algorithm, sum.hex = algorithmSpelt.Replace(strings.ToLower(sum.algorithm)), strings.ToLower(sum.hex)
		sums = append(sums, sum)
	}
	return sums
}

// pickChecksum gives the strongest checksum that a list has for an image. Both are known by the paths of their URLs.
func pickChecksum(sums []listedSum, imagePath, listPath string) (*digest, error) {
	name := path.Base(imagePath)
	if len(sums) == 0 {
		return nil, Unusable("it holds no checksum: give the address of a list such as SHA256SUMS")
	}
	var files []string
	for _, sum := range sums {
		if len(files) <= namesShown && !slices.Contains(files, sum.file) {
			files = append(files, sum.file)
		}
	}
	// The file beside an image that is called "latest" may name the release that this stands for.
	if ownFile := len(files) == 1 && (files[0] == "" || strings.HasPrefix(path.Base(listPath), name+".")); !ownFile {
		if sums = bestMatches(sums, imagePath); len(sums) == 0 {
			return nil, Unusable("it has no checksum for %q, only for %s: correct one of the URLs, or use source.checksum in a new Volume", name, listed(files))
		}
	}
	for _, a := range algorithms {
		d := &digest{algorithm: a.name, hash: a.newHash(), published: true}
		for _, sum := range sums {
			if len(sum.hex) == 2*a.size && (sum.algorithm == "" || sum.algorithm == a.name) {
				d.accepted = append(d.accepted, sum.hex)
			}
		}
		if len(d.accepted) > 0 {
			return d, nil
		}
	}
	return nil, Unusable("it has no SHA-256, SHA-384 or SHA-512 for %q, and MD5 and SHA-1 are too weak: give the address of another list", name)
}

// bestMatches gives the lines whose path fits the image's best. A list may have a file of its name in several folders,
// or only under the folder where it was built.
func bestMatches(sums []listedSum, imagePath string) (best []listedSum) {
	const sameName = 1
	bestScore := sameName
	for _, sum := range sums {
		score := 0
		if file := path.Join("/", sum.file); strings.HasSuffix(imagePath, file) {
			score = sameName + len(file)
		} else if path.Base(file) == path.Base(imagePath) {
			score = sameName
		}
		if sum.file == "" || score < bestScore {
			continue
		}
		if score > bestScore {
			best, bestScore = nil, score
		}
		best = append(best, sum)
	}
	return best
}
