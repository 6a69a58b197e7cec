package broker

func (b *Broker) logRoutes() []route {
	return []route{}
}
