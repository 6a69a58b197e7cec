package broker

func (b *Broker) txnRoutes() []route {
	return []route{}
}
