package api

import (
	"sazava/internal/metadata"
)

// locate returns where a client of the listener finds a broker.
func locate(image *metadata.Image, id int32, listener string) (rack *string, endpoint metadata.Endpoint, ok bool) {
	return addressOf(image.Broker(id), listener)
}

func addressOf(broker *metadata.Broker, listener string) (rack *string, endpoint metadata.Endpoint, ok bool) {
	if broker == nil {
		return nil, endpoint, false
	}
	if broker.Rack != "" {
		rack = &broker.Rack
	}
	endpoint, ok = broker.Endpoint(listener)
	return rack, endpoint, ok
}
