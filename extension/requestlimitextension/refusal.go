package requestlimitextension

import (
	"fmt"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// refusal is an error that says how to answer the request.
type refusal struct {
	// reason is the metric's label.
	reason     string
	httpStatus int
	code       codes.Code
	message    string
}

func (r *refusal) Error() string { return r.message }

// GRPCStatus is the answer over gRPC, and the body of that over HTTP.
func (r *refusal) GRPCStatus() *status.Status { return status.New(r.code, r.message) }

// A client may send these requests again.
var (
	errBusy = &refusal{
		reason:     "busy",
		httpStatus: http.StatusServiceUnavailable,
		code:       codes.Unavailable,
		message:    "too many requests are in flight: try again, or raise max_in_flight_mib of the request_limit extension",
	}
	errStalled = &refusal{
		reason:     "stalled",
		httpStatus: http.StatusServiceUnavailable,
		code:       codes.Unavailable,
		message:    "the request's body broke off, or came too slowly: try again",
	}
)

func invalid(cause error) *refusal {
	return &refusal{reason: "invalid", httpStatus: http.StatusBadRequest, code: codes.InvalidArgument, message: cause.Error()}
}

func tooLarge(limit int64) *refusal {
	return &refusal{
		reason:     "too_large",
		httpStatus: http.StatusRequestEntityTooLarge,
		code:       codes.ResourceExhausted,
		message: fmt.Sprintf("the request has more than %d bytes: "+
			"send smaller batches, or raise max_request_body_size of the receiver", limit),
	}
}
