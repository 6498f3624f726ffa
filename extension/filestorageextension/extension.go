// Package filestorageextension is contrib's file_storage, with the same name,
// settings and databases. Those of processors and connectors have a write-ahead log, so that a batch is cheap and
// outlives the process at once. It also survives two accidents. A file that a power cut has
// damaged, on which the original panics, is set aside. A file that is deleted
// while it is in use is written again.
package filestorageextension

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"
)

// damagedSuffix ends the name of a file that is set aside. Only the latest is kept.
const damagedSuffix = ".damaged"

const scopeName = "github.com/spawnlink/otelcol-codex/extension/filestorageextension"

// NewFactory returns the factory of the file_storage extension.
func NewFactory() extension.Factory {
	stock := filestorage.NewFactory()
	return extension.NewFactory(stock.Type(), stock.CreateDefaultConfig,
		func(ctx context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
			s := &fileStorage{stock: stock, settings: set, config: config.(*filestorage.Config)}
			var stockErr, meterErr error
			s.Component, stockErr = stock.Create(ctx, set, config)
			s.late, meterErr = set.MeterProvider.Meter(scopeName).Int64Counter("otelcol_extension_file_storage_late_syncs",
				metric.WithUnit("{batch}"), metric.WithDescription("Batches that counted as stored before the disk had synced them."))
			return s, errors.Join(stockErr, meterErr)
		}, stock.Stability())
}

type fileStorage struct {
	component.Component
	stock    extension.Factory
	settings extension.Settings
	config   *filestorage.Config
	late     metric.Int64Counter
}

// GetClient implements storage.Extension.
func (s *fileStorage) GetClient(ctx context.Context, kind component.Kind, id component.ID, name string) (storage.Client, error) {
	path := filepath.Join(s.config.Directory, fileName(kind, id, name))
	logger := s.settings.Logger.With(zap.String("file", path))
	if damage := findDamage(path, s.config.Timeout); damage != nil {
		if err := os.Rename(path, path+damagedSuffix); err != nil {
			return nil, fmt.Errorf("setting a damaged file aside: %w", errors.Join(damage, err))
		}
		// Its logs hold only some changes to what is lost.
		if err := errors.Join(remove(path+oldLogSuffix), remove(path+logSuffix)); err != nil {
			return nil, err
		}
		logger.Error("A file of state is damaged. It is set aside as "+filepath.Base(path)+damagedSuffix+
			", and a new one takes its place. What it held is lost.", zap.Error(damage))
	}
	database, err := newClient(ctx, path, logger, func(ctx context.Context) (walkingClient, error) {
		// The original makes its directory only when it is created itself.
		original, err := s.stock.Create(ctx, s.settings, s.config)
		if err != nil {
			return nil, err
		}
		client, err := original.(storage.Extension).GetClient(ctx, kind, id, name)
		if err != nil {
			return nil, err
		}
		return client.(walkingClient), nil
	})
	if err != nil {
		return nil, err
	}
	// An exporter's queue drops what it cannot read, and reading takes a write. On a full disk, only the database alone has room for that.
	if kind != component.KindProcessor && kind != component.KindConnector {
		return plainClient{database}, nil
	}
	logged := &loggedClient{database: database, path: path, logger: logger, late: s.late, foldBytes: maxFoldBytes}
	if s.config.MaxSize > 0 { // The logs must not take much that the database will refuse.
		logged.foldBytes = min(maxFoldBytes, s.config.MaxSize/(4*maxGrowth))
	}
	if s.config.FSync {
		logged.syncer = &syncer{folder: s.config.Directory, syncData: syncData}
	}
	if err := logged.recover(ctx); err != nil {
		return nil, errors.Join(err, database.Close(ctx))
	}
	return plainClient{logged}, nil
}

var unsafeInFileName = regexp.MustCompile(`[^\w.-]`)

// fileName is the name that file_storage documents for a client's file.
func fileName(kind component.Kind, id component.ID, name string) string {
	parts := []string{strings.ToLower(kind.String()), id.Type().String(), id.Name()}
	if name != "" {
		parts = append(parts, name)
	}
	return unsafeInFileName.ReplaceAllStringFunc(strings.Join(parts, "_"), func(character string) string {
		return fmt.Sprintf("~%04X", []rune(character)[0])
	})
}
