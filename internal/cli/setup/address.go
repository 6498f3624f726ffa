package setup

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	osuser "os/user"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// Codex sends its tools' output and the secret to whatever listens at an exporter's address. A user's collector is
// down while they are logged out, so it is not enough that a port is free now. The address follows from the user's ID.

const (
	// minPort and the one below it need no privilege.
	minPort = 1025
	// usersPerHost is how many pairs of ports a range has.
	usersPerHost = 5000
)

// portRanges are the first ports of the ranges in which each user has a pair, the preferred one first.
// They lie below the ports that systems hand out by themselves.
var portRanges = []uint16{20000, 10000}

var localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// addressesOf returns those that belong to a user's ID. Higher IDs go on to 127.0.0.2 and beyond, where the system has those.
func addressesOf(id uint32, system string) (addresses []local.Address) {
	host := localhost
	if system != "darwin" {
		number := 1 + id/usersPerHost
		host = netip.AddrFrom4([4]byte{127, byte(number >> 16), byte(number >> 8), byte(number)})
	}
	for _, first := range portRanges {
		grpcPort := first + 2*uint16(id%usersPerHost)
		addresses = append(addresses, local.AddressAt(netip.AddrPortFrom(host, grpcPort+1)))
	}
	return addresses
}

// userID returns the user's number. On Windows, that is the last part of the security identifier.
func userID() (uint32, error) {
	if runtime.GOOS != "windows" {
		return uint32(os.Getuid()), nil
	}
	current, err := osuser.Current()
	if err != nil {
		return 0, err
	}
	id, err := strconv.ParseUint(current.Uid[strings.LastIndexByte(current.Uid, '-')+1:], 10, 32)
	return uint32(id), err
}

// listeningAt returns a receiver's address. A part that is not on loopback is zero.
func listeningAt(receiver launch.Receiver) local.Address {
	return local.Address{HTTP: launch.LoopbackAddress(receiver.HTTP), GRPC: launch.LoopbackAddress(receiver.GRPC)}
}

// chooseAddress returns one that is free or that the user's collector has, and never another program's.
func (o options) chooseAddress(ctx context.Context, home local.Home, config codexConfig) (local.Address, error) {
	receiver, _ := home.Running()
	held := listeningAt(receiver)
	if held.HTTP.IsValid() && !held.GRPC.IsValid() && o.noService {
		return held, errors.New("the collector that is running has not said where it takes gRPC. Start it again, with this release and with gRPC on")
	}
	candidates, err := o.candidates(home, held, config)
	if err != nil {
		return local.Address{}, err
	}
	for _, candidate := range candidates {
		err = checkFree(ctx, candidate, held)
		if err == nil {
			return candidate, nil
		}
	}
	return local.Address{}, fmt.Errorf("%w. Choose another with --port, which no other user of this machine has chosen", err)
}

// candidates returns addresses by preference: one that the user has already, and then those of their ID.
func (o options) candidates(home local.Home, held local.Address, config codexConfig) ([]local.Address, error) {
	if o.port != 0 {
		named := netip.AddrPortFrom(localhost, o.port)
		if named == held.HTTP && held.GRPC.IsValid() {
			return []local.Address{held}, nil
		}
		return []local.Address{local.AddressAt(named)}, nil
	}
	id, err := userID()
	if err != nil {
		return nil, err
	}
	// The shared address is kept only for a user who has asked for it.
	chosen, _ := home.ChosenAddress() // A damaged file is written again.
	shared := local.SharedAddress()
	isUnfit := func(a local.Address) bool {
		isShared := a.HTTP == shared.HTTP || a.GRPC == shared.GRPC
		return !a.HTTP.IsValid() || !a.GRPC.IsValid() || (isShared && a != chosen)
	}
	earlier := slices.DeleteFunc([]local.Address{held, chosen, config.addedAddress()}, isUnfit)
	return append(earlier, addressesOf(id, runtime.GOOS)...), nil
}

// checkFree fails if a program listens on either port, other than the collector that holds an address.
func checkFree(ctx context.Context, address, held local.Address) error {
	for _, port := range []netip.AddrPort{address.HTTP, address.GRPC} {
		if port == held.HTTP || port == held.GRPC {
			continue
		}
		if err := tryListening(ctx, port); err != nil {
			return fmt.Errorf("the collector cannot have port %d (%w)", port.Port(), err)
		}
	}
	return nil
}

func tryListening(ctx context.Context, port netip.AddrPort) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", port.String())
	if err != nil {
		return err
	}
	return listener.Close()
}

func takesConnections(ctx context.Context, port netip.AddrPort) bool {
	dialer := net.Dialer{Timeout: answerLimit}
	connection, err := dialer.DialContext(ctx, "tcp", port.String())
	return err == nil && connection.Close() == nil
}
