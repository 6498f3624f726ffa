package filestorageextension

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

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

type fileStorage struct {
	component.Component
	settings extension.Settings
	config   *filestorage.Config
	metrics  *metadata.TelemetryBuilder
	handover handover
}

func create(ctx context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
	original, err := filestorage.NewFactory().Create(ctx, set, config)
	if err != nil {
		return nil, err
	}
	metrics, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	return &fileStorage{Component: original, settings: set, config: config.(*filestorage.Config), metrics: metrics}, nil
}

// owner is the component that a client is for.
type owner struct {
	kind component.Kind
	id   component.ID
	// name tells apart the clients of one component.
	name string
}

// GetClient implements storage.Extension.
func (s *fileStorage) GetClient(ctx context.Context, kind component.Kind, id component.ID, name string) (storage.Client, error) {
	who := owner{kind, id, name}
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
	return ownersClient{plainClient{client}, s.path(who)}, nil
}

// open returns a damageError if the owner's files cannot be trusted.
func (s *fileStorage) open(ctx context.Context, who owner) (walkingClient, error) {
	path := s.path(who)
	if err := checkFiles(path, s.config.Timeout); err != nil {
		return nil, err
	}
	database, err := newClient(ctx, path, s.logger(who), func(ctx context.Context) (walkingClient, error) {
		return s.openOriginal(ctx, who)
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

func (s *fileStorage) openOriginal(ctx context.Context, who owner) (walkingClient, error) {
	// The original makes its directory only when it is created itself.
	original, err := filestorage.NewFactory().Create(ctx, s.settings, s.config)
	if err != nil {
		return nil, err
	}
	client, err := original.(storage.Extension).GetClient(ctx, who.kind, who.id, who.name)
	if err != nil {
		return nil, err
	}
	return client.(walkingClient), nil
}

// openLogged reads the logs only now, when the database's lock shows that no other process writes them.
func (s *fileStorage) openLogged(ctx context.Context, who owner, database walkingClient, at stage) (walkingClient, error) {
	logged := &loggedClient{
		database:  database,
		path:      s.path(who),
		logger:    s.logger(who),
		late:      s.metrics.ExtensionFileStorageLateSyncs,
		foldBytes: maxFoldBytes,
	}
	if s.config.MaxSize > 0 { // The logs must not take much that the database will refuse.
		logged.foldBytes = min(maxFoldBytes, s.config.MaxSize/(4*maxGrowth))
	}
	if s.config.FSync {
		logged.syncer = &syncer{folder: s.config.Directory, syncData: syncData}
	}
	if err := logged.recover(ctx); err != nil {
		return nil, err
	}
	return newSourceClient(logged, &s.handover, at), nil
}

func (s *fileStorage) path(who owner) string {
	return filepath.Join(s.config.Directory, who.fileName())
}

func (s *fileStorage) logger(who owner) *zap.Logger {
	return s.settings.Logger.With(zap.String("file", s.path(who)))
}

var unsafeInFileName = regexp.MustCompile(`[^\w.-]`)

// fileName is the name that file_storage documents for a client's file.
func (o owner) fileName() string {
	parts := []string{strings.ToLower(o.kind.String()), o.id.Type().String(), o.id.Name()}
	if o.name != "" {
		parts = append(parts, o.name)
	}
	return unsafeInFileName.ReplaceAllStringFunc(strings.Join(parts, "_"), func(character string) string {
		return fmt.Sprintf("~%04X", []rune(character)[0])
	})
}
