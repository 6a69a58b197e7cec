package broker

func (b *Broker) controllerRoutes() []route {
	return []route{}
}
