package prices

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/natefinch/atomic"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

const (
	downloadLimit = time.Minute
	// maxDownloadBytes is many times the size of LiteLLM's list.
	maxDownloadBytes = 32 << 20
)

func download(ctx context.Context, url string, out io.Writer) error {
	home, err := local.DefaultHome()
	if err != nil {
		return err
	}
	list, err := fetch(ctx, url)
	if err == nil {
		err = store(home, list)
	}
	if err != nil {
		return fmt.Errorf("the prices stay as they were: %s", terminal.Printable(err.Error()))
	}
	fmt.Fprintf(out, "Stored the prices of %d models from %s. They fill in what the built-in ones lack.\n",
		len(list.Models), terminal.Printable(list.Name))
	return nil
}

func fetch(ctx context.Context, url string) (*price.List, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	// The rest of a URL may hold a credential.
	source := price.Source{Name: request.URL.Host, Date: time.Now().UTC().Format(time.DateOnly)}
	if url == price.LiteLLMURL {
		source.Name = "LiteLLM"
	}
	response, err := (&http.Client{Timeout: downloadLimit}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", source.Name, response.Status)
	}
	text, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxDownloadBytes))
	if err != nil {
		return nil, fmt.Errorf("reading a list of up to %d MiB from %s: %w", maxDownloadBytes>>20, source.Name, err)
	}
	list, err := price.ParseLiteLLM(bytes.TrimPrefix(text, []byte("\ufeff")), source)
	if err != nil {
		return nil, fmt.Errorf("%s sent no price list: %w", source.Name, err)
	}
	return list, nil
}

func store(home local.Home, list *price.List) error {
	text, err := json.Marshal(list.After(home.DownloadedPrices()))
	if err == nil {
		err = home.Prepare()
	}
	if err != nil {
		return err
	}
	return atomic.WriteFile(home.DownloadedPrices(), bytes.NewReader(text))
}
