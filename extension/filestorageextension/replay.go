package filestorageextension

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"go.uber.org/zap"
)

// logPaths returns where a database's logs are, the older first.
func logPaths(path string) []string {
	return []string{path + oldLogSuffix, path + logSuffix}
}

var logVersionLine = regexp.MustCompile(`^` + logMagic + `(\d{1,9})\n`)

// checkLogVersion refuses a log of a newer release.
func checkLogVersion(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return unlessMissing(err)
	}
	defer file.Close() //nolint:errcheck // It is only read.
	const maxLineBytes = 64
	start, err := io.ReadAll(io.LimitReader(file, maxLineBytes))
	if err != nil {
		return err
	}
	line := logVersionLine.FindSubmatch(start)
	if line == nil {
		return nil
	}
	version, _ := strconv.Atoi(string(line[1])) // It is a few digits.
	if version > logVersion {
		return fmt.Errorf("%s has format version %d, and this release reads up to %d; it was left intact: "+
			"run a newer release, or use another directory", path, version, logVersion)
	}
	return nil
}

// leftLog is a log that a crash left.
type leftLog struct {
	id logID
	// payloads are those of the entries before the first that is not whole, and size is where they end.
	payloads [][]byte
	size     int64
	// rest is what follows them, less the zeros at its end.
	rest []byte
}

// readLog takes a missing log for an empty one, and with mayBeBlank also one that is all zeros.
func readLog(path string, mayBeBlank bool) (leftLog, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return leftLog{}, unlessMissing(err)
	}
	if mayBeBlank && len(bytes.TrimRight(content, "\x00")) == 0 {
		return leftLog{}, nil
	}
	id, rest, isLog := cutHeader(content)
	if !isLog && len(content) > 0 {
		return leftLog{}, damageError{fmt.Errorf("the start of %s is overwritten", filepath.Base(path))}
	}
	log := leftLog{id: id}
	for {
		payload, isWhole := parseEntry(rest)
		if !isWhole {
			break
		}
		log.payloads = append(log.payloads, payload)
		rest = rest[frameBytes+len(payload):]
	}
	log.size = int64(len(content) - len(rest))
	log.rest = bytes.TrimRight(rest, "\x00")
	return log, nil
}

// endsInOneWrite reports whether all that is not whole can be a part of one entry.
func (l leftLog) endsInOneWrite() bool {
	return len(l.rest) <= frameBytes || uint64(len(l.rest)-frameBytes) <= binary.BigEndian.Uint64(l.rest)
}

// replay returns the changes in a database's logs, up to a write that a crash cut off.
// It returns a damageError if changes that were stored for good are not among them.
func replay(path string, logger *zap.Logger) (changes, error) {
	receipts, err := readReceipts(path)
	if err != nil {
		return nil, err
	}
	all := changes{}
	replayed := map[logID]int64{}
	isCutOff := false
	for _, logPath := range logPaths(path) {
		// A power cut can leave the newest log with its size and no content. Its receipt then tells whether it held anything.
		mayBeBlank := logPath == path+logSuffix && !isGone(logPath+receiptSuffix)
		log, err := readLog(logPath, mayBeBlank)
		if err != nil {
			return nil, err
		}
		// Version 1 had no receipts. There, only what follows a flaw shows that it was not the last write.
		goesOnAfterFlaw := !log.endsInOneWrite() || (isCutOff && len(log.payloads) > 0)
		if len(receipts) == 0 && goesOnAfterFlaw {
			return nil, damageError{errors.New("a log goes on after an entry that is not whole")}
		}
		if isCutOff {
			break
		}
		for _, payload := range log.payloads {
			all.apply(payload)
		}
		replayed[log.id] = log.size
		isCutOff = len(log.rest) > 0
	}
	for _, r := range receipts {
		if replayed[r.log] < r.size {
			return nil, damageError{fmt.Errorf("a log had %d bytes, of which %d are whole", r.size, replayed[r.log])}
		}
	}
	if isCutOff {
		logger.Info("A log ends in a write that a crash cut off, which is skipped.")
	}
	return all, nil
}
