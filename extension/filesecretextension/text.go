package filesecretextension

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileMiB = 16

// readText follows a byte order mark, with which Windows programs begin a file in UTF-8 or UTF-16.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }() // It was only read.
	content, err := io.ReadAll(io.LimitReader(file, maxFileMiB<<20+1))
	if err != nil {
		return "", err
	}
	if len(content) > maxFileMiB<<20 {
		return "", fmt.Errorf("%s is larger than %d MiB", path, maxFileMiB)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return string(text), err
}
