package etcdnode

import "sazava/internal/settings"

// UseStores follows a broker's run-time key and trust stores wherever the controller port, or the way to it, uses them.
func (n *Node) UseStores(current *settings.Server) {
	if n.link.tls != nil {
		n.link.tls.UseStores(current.ControllerSecurity().TLS)
	}
	if n.gate != nil && n.gate.login.TLS != nil {
		n.gate.login.TLS.UseStores(current.Security(n.gate.login.Name).TLS)
	}
	if n.link.prover == nil {
		return
	}
	for _, login := range n.link.prover.logins {
		if login.TLS != nil {
			login.TLS.UseStores(current.Security(login.Listener).TLS)
		}
	}
}
