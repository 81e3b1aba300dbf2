package otel_test

import (
	"log"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/integrations/otel"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/transport"
)

// With nil options, the telemetry goes to OpenTelemetry's global providers.
func ExampleConversation() {
	conv, err := winnow.New(200_000, strategies.Staged{}, otel.Conversation(&winnow.Options{ID: "ticket-42"}, nil))
	if err != nil {
		log.Fatal(err)
	}
	defer conv.Close()
}

func ExampleTransport() {
	compactor, err := transport.New(otel.Transport(transport.Options{Window: 200_000}, nil))
	if err != nil {
		log.Fatal(err)
	}
	defer compactor.Close()
	_ = compactor.Client() // Give this client to the provider's SDK.
}
