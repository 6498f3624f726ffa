package historyprocessor

import "errors"

// Config is the processor's settings.
type Config struct {
	// Path is the database file.
	Path string `mapstructure:"path"`
	// MaxSizeMiB is the size past which the oldest sessions go. The file
	// remembers it, and 0 leaves it as it is.
	MaxSizeMiB int32 `mapstructure:"max_size_mib"`
}

// Validate implements xconfmap.Validator.
func (c *Config) Validate() error {
	if c.Path == "" {
		return errors.New("path must name the history's file")
	}
	if c.MaxSizeMiB < 0 {
		return errors.New("max_size_mib must not be negative")
	}
	return nil
}
