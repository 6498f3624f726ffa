// Package otlphttp has what middleware needs to answer an OTLP/HTTP request in the receiver's place.
package otlphttp

import (
	"mime"
	"net/http"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// Encoding is the media type of a request's body.
type Encoding string

// The encodings of OTLP.
const (
	Protobuf Encoding = "application/x-protobuf"
	JSON     Encoding = "application/json"
)

// EncodingOf reads a request's Content-Type as the receiver does. The result may be neither of OTLP's encodings.
func EncodingOf(r *http.Request) Encoding {
	contentType := r.Header.Get("Content-Type")
	if Encoding(contentType) == Protobuf {
		return Protobuf
	}
	mediaType, _, err := mime.ParseMediaType(contentType)
	if err != nil {
		return ""
	}
	return Encoding(mediaType)
}

// Refuse answers with the Status message that OTLP requires of a failure: in protobuf if the request is, and otherwise in JSON.
func Refuse(w http.ResponseWriter, r *http.Request, httpStatus int, why *status.Status) {
	encoding := JSON
	marshal := protojson.Marshal
	if EncodingOf(r) == Protobuf {
		encoding = Protobuf
		marshal = proto.Marshal
	}
	body, _ := marshal(why.Proto()) // It fails only for a message that is not UTF-8, and the HTTP status then stands alone.
	w.Header().Set("Content-Type", string(encoding))
	w.WriteHeader(httpStatus)
	_, _ = w.Write(body) // A client that has gone needs no answer.
}
