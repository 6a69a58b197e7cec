package broker

func (b *Broker) groupsRoutes() []route {
	return []route{}
}
