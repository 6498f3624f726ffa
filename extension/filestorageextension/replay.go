package filestorageextension

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"go.uber.org/zap"
)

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
	match := logVersionLine.FindSubmatch(start)
	if match == nil {
		return nil // Whether that is damage is for replay to tell.
	}
	version, _ := strconv.Atoi(string(match[1])) // The pattern allows only a few digits.
	if version > logVersion {
		return fmt.Errorf("%s has format version %d, and this release reads up to %d; it was left intact: "+
			"run a newer release, or use another directory", path, version, logVersion)
	}
	return nil
}

// storedLog is a log as a start finds it on the disk.
type storedLog struct {
	id logID
	// payloads are those of the entries before the first that is not whole.
	payloads [][]byte
	// wholeBytes is where those entries end in the file.
	wholeBytes int64
	// tail is what follows them, less the zeros at its end. It is empty unless a write was torn or the log is damaged.
	tail []byte
}

// readLog takes a missing log for an empty one, and with mayBeBlank also one that is all zeros.
func readLog(path string, mayBeBlank bool) (storedLog, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return storedLog{}, unlessMissing(err)
	}
	if mayBeBlank && len(trimZeros(content)) == 0 {
		return storedLog{}, nil
	}
	id, rest, hasHeader := cutHeader(content)
	if !hasHeader && len(content) > 0 {
		return storedLog{}, damageError{fmt.Errorf("the start of %s is overwritten", filepath.Base(path))}
	}
	log := storedLog{id: id}
	for {
		payload, isWhole := parseEntry(rest)
		if !isWhole {
			break
		}
		log.payloads = append(log.payloads, payload)
		rest = rest[frameBytes+len(payload):]
	}
	log.wholeBytes = int64(len(content) - len(rest))
	log.tail = trimZeros(rest)
	return log, nil
}

func trimZeros(content []byte) []byte { return bytes.TrimRight(content, "\x00") }

// replay returns the changes in a database's logs, up to any torn write.
// It returns a damageError if changes that were stored for good are not among them.
func replay(databasePath string, logger *zap.Logger) (changes, error) {
	receipts, err := readReceipts(databasePath)
	if err != nil {
		return nil, err
	}
	replayed := changes{}
	replayedBytes := map[logID]int64{}
	isTorn := false
	for _, logPath := range logPaths(databasePath) {
		// A power cut can leave the current log with its size and no content. Its receipt then tells whether it held anything.
		isCurrent := logPath == databasePath+logSuffix
		mayBeBlank := isCurrent && !isGone(logPath+receiptSuffix)
		log, err := readLog(logPath, mayBeBlank)
		if err != nil {
			return nil, err
		}
		if len(receipts) == 0 {
			if err := checkWithoutReceipts(log, isTorn); err != nil {
				return nil, err
			}
		}
		if isTorn {
			break // To apply later entries would leave a gap in the state.
		}
		for _, payload := range log.payloads {
			replayed.applyPayload(payload)
		}
		replayedBytes[log.id] = log.wholeBytes
		isTorn = len(log.tail) > 0
	}
	if err := checkReceipts(receipts, replayedBytes); err != nil {
		return nil, err
	}
	if isTorn {
		logger.Info("A log ends in a write that a crash cut off, which is skipped.")
	}
	return replayed, nil
}

// checkReceipts returns a damageError if less of a log was replayed than its receipt claims.
func checkReceipts(receipts []receipt, replayedBytes map[logID]int64) error {
	for _, r := range receipts {
		if replayedBytes[r.log] < r.size {
			return damageError{fmt.Errorf("a log had %d bytes, of which %d are whole", r.size, replayedBytes[r.log])}
		}
	}
	return nil
}
