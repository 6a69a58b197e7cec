package broker

func (b *Broker) settingsRoutes() []route {
	return []route{}
}
