package broker

func (b *Broker) clusterRoutes() []route {
	return []route{}
}
