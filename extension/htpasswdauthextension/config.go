package htpasswdauthextension

import (
	"errors"

	"go.opentelemetry.io/collector/component"
)

// Config is the configuration of the htpasswd_auth extension.
type Config struct {
	// SecretProvider is the extension that supplies the htpasswd file, such as file_secret.
	SecretProvider component.ID `mapstructure:"secret_provider"`

	// prevent unkeyed literal initialization
	_ struct{}
}

func createDefaultConfig() component.Config { return &Config{} }

// Validate names the key whose value is wrong.
func (c *Config) Validate() error {
	if c.SecretProvider == (component.ID{}) {
		return errors.New("secret_provider must name an extension, such as file_secret")
	}
	return nil
}
