package local

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/natefinch/atomic"

	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// Address is where the built-in collector listens on loopback. The zero Address is none.
type Address struct {
	HTTP netip.AddrPort `json:"http"`
	GRPC netip.AddrPort `json:"grpc"`
}

// AddressAt returns the one that takes HTTP there, and gRPC on the port below.
func AddressAt(http netip.AddrPort) Address {
	return Address{HTTP: http, GRPC: netip.AddrPortFrom(http.Addr(), http.Port()-1)}
}

// SharedAddress has OTLP's usual ports. They are the same for all users of a machine, and go to whoever comes first.
func SharedAddress() Address { return AddressAt(netip.MustParseAddrPort("127.0.0.1:4318")) }

// Receiver returns its URLs.
func (a Address) Receiver() launch.Receiver {
	return launch.Receiver{HTTP: "http://" + a.HTTP.String(), GRPC: "http://" + a.GRPC.String()}
}

const addressVersion = 1

type storedAddress struct {
	Version int `json:"version"`
	Address
}

func (h Home) addressFile() string { return h.file("collector.address") }

// ChosenAddress returns the one that `setup` gave the folder's collector, if it has.
func (h Home) ChosenAddress() (Address, error) {
	text, err := os.ReadFile(h.addressFile())
	if history.IsAbsent(err) {
		return Address{}, nil
	}
	if err != nil {
		return Address{}, err
	}
	var stored storedAddress
	err = json.Unmarshal(text, &stored)
	isLoopback := stored.HTTP.Addr().IsLoopback() && stored.GRPC.Addr().IsLoopback()
	if err != nil || stored.Version != addressVersion || !isLoopback {
		return Address{}, fmt.Errorf("%s is damaged, or from a later release. `otelcol-codex setup` writes it again", h.addressFile())
	}
	return stored.Address, nil
}

// Address returns where the folder's collector listens, unless its config says otherwise.
func (h Home) Address() (Address, error) {
	chosen, err := h.ChosenAddress()
	return cmp.Or(chosen, SharedAddress()), err
}

// ChooseAddress also moves a collector that is running. The zero Address takes the choice back, from the next start on.
func (h Home) ChooseAddress(address Address) error {
	if address == (Address{}) {
		return os.RemoveAll(h.addressFile())
	}
	text, err := json.Marshal(storedAddress{addressVersion, address})
	if err := errors.Join(err, h.Prepare()); err != nil {
		return err
	}
	return atomic.WriteFile(h.addressFile(), bytes.NewReader(text))
}

const addressPoll = time.Second

// watchAddress calls moved once, when another address than the given one is chosen. It does not call it after stop has returned.
func (h Home) watchAddress(from Address, moved func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(addressPoll):
			}
			// If the file is deleted or damaged, Codex still sends where it did.
			chosen, _ := h.ChosenAddress()
			if chosen != (Address{}) && chosen != from {
				moved()
				return
			}
		}
	})
	return func() {
		cancel()
		watcher.Wait()
	}
}
