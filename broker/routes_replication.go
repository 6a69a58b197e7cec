package broker

func (b *Broker) replicationRoutes() []route {
	return []route{}
}
