package filestorageextension

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	bolterrors "go.etcd.io/bbolt/errors"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/extension/filestorageextension/internal/metadata"
)

// NewFactory returns the factory of the file_storage extension.
func NewFactory() extension.Factory {
	stock := filestorage.NewFactory()
	return extension.NewFactory(metadata.Type, stock.CreateDefaultConfig, create, metadata.ExtensionStability)
}

// fileStorage is the extension. The stock extension within it takes the calls to Start and Shutdown.
type fileStorage struct {
	component.Component
	settings extension.Settings
	config   *filestorage.Config
	metrics  *metadata.TelemetryBuilder
	handover handover
}

func create(ctx context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
	stock, err := filestorage.NewFactory().Create(ctx, set, config)
	if err != nil {
		return nil, err
	}
	metrics, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	return &fileStorage{
		Component: stock,
		settings:  set,
		config:    config.(*filestorage.Config),
		metrics:   metrics,
	}, nil
}

// GetClient implements storage.Extension.
func (s *fileStorage) GetClient(ctx context.Context, kind component.Kind, id component.ID, name string) (storage.Client, error) {
	who := owner{kind: kind, id: id, name: name}
	client, err := s.open(ctx, who)
	if damage, isDamaged := errors.AsType[damageError](err); isDamaged {
		client, err = s.startAnew(ctx, who, damage)
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("another process has %s open; stop it, or use another directory: %w", s.path(who), err)
	}
	if err != nil {
		return nil, err
	}
	return ownersClient{plainClient: plainClient{client}, path: s.path(who)}, nil
}

// open builds the stack of clients for an owner. It returns a damageError if the owner's files cannot be trusted.
func (s *fileStorage) open(ctx context.Context, who owner) (walkingClient, error) {
	path := s.path(who)
	if err := checkFiles(path, s.config.Timeout); err != nil {
		return nil, err
	}
	database, err := newRewritingClient(ctx, path, s.logger(who), func(ctx context.Context) (walkingClient, error) {
		return s.openStock(ctx, who)
	})
	if err != nil {
		return nil, err
	}
	client := database
	switch {
	case who.kind == component.KindProcessor:
		client, err = s.openLogged(ctx, who, database, processorStage)
	case who.kind == component.KindConnector:
		client, err = s.openLogged(ctx, who, database, connectorStage)
	case who.isQueue():
		client, err = openQueue(ctx, database, &s.handover, s.logger(who))
	}
	if err != nil {
		return nil, errors.Join(err, database.Close(ctx))
	}
	return client, nil
}

func (s *fileStorage) openStock(ctx context.Context, who owner) (walkingClient, error) {
	// The stock extension makes its directory only when it is created, and the directory may have been deleted since.
	stock, err := filestorage.NewFactory().Create(ctx, s.settings, s.config)
	if err != nil {
		return nil, err
	}
	client, err := stock.(storage.Extension).GetClient(ctx, who.kind, who.id, who.name)
	if err != nil {
		return nil, err
	}
	return client.(walkingClient), nil
}

// openLogged reads the logs only now, when the database's lock shows that no other process writes them.
func (s *fileStorage) openLogged(ctx context.Context, who owner, database walkingClient, at stage) (walkingClient, error) {
	logged := &loggedClient{
		database:        database,
		path:            s.path(who),
		logger:          s.logger(who),
		lateSyncs:       s.metrics.ExtensionFileStorageLateSyncs,
		checkpointBytes: s.checkpointBytes(),
	}
	if s.config.FSync {
		logged.syncer = &syncer{folder: s.config.Directory, syncData: syncData}
	}
	if err := logged.recover(ctx); err != nil {
		return nil, err
	}
	return newSourceClient(logged, &s.handover, at), nil
}

// checkpointBytes keeps a log within a quarter of max_size, so that the logs do not take much that the database will refuse.
func (s *fileStorage) checkpointBytes() int64 {
	if s.config.MaxSize <= 0 {
		return maxCheckpointBytes
	}
	maxLogBytes := s.config.MaxSize / 4
	return min(maxCheckpointBytes, maxLogBytes/maxLogGrowth)
}

// path returns that of an owner's database.
func (s *fileStorage) path(who owner) string {
	return filepath.Join(s.config.Directory, who.fileName())
}

func (s *fileStorage) logger(who owner) *zap.Logger {
	return s.settings.Logger.With(zap.String("file", s.path(who)))
}
