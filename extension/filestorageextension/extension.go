// Package filestorageextension is contrib's file_storage, with the same name,
// settings and files, made to survive two accidents. A file that a power cut has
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
	"go.uber.org/zap"
)

// damagedSuffix ends the name of a file that is set aside. Only the latest is kept.
const damagedSuffix = ".damaged"

// NewFactory returns the factory of the file_storage extension.
func NewFactory() extension.Factory {
	stock := filestorage.NewFactory()
	return extension.NewFactory(stock.Type(), stock.CreateDefaultConfig,
		func(ctx context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
			s := &fileStorage{stock: stock, settings: set, config: config.(*filestorage.Config)}
			var err error
			s.Component, err = stock.Create(ctx, set, config)
			return s, err
		}, stock.Stability())
}

type fileStorage struct {
	component.Component
	stock    extension.Factory
	settings extension.Settings
	config   *filestorage.Config
}

// GetClient implements storage.Extension.
func (s *fileStorage) GetClient(ctx context.Context, kind component.Kind, id component.ID, name string) (storage.Client, error) {
	path := filepath.Join(s.config.Directory, fileName(kind, id, name))
	logger := s.settings.Logger.With(zap.String("file", path))
	if damage := findDamage(path, s.config.Timeout); damage != nil {
		if err := os.Rename(path, path+damagedSuffix); err != nil {
			return nil, fmt.Errorf("setting a damaged file aside: %w", errors.Join(damage, err))
		}
		logger.Error("A file of state is damaged. It is set aside as "+filepath.Base(path)+damagedSuffix+
			", and a new one takes its place. What it held is lost.", zap.Error(damage))
	}
	return newClient(ctx, path, logger, func(ctx context.Context) (walkingClient, error) {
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
