package backlog

import (
	"slices"
	"testing"
)

func TestTheLongestHoldersMakeRoom(t *testing.T) {
	const mib = 1 << 20
	ledger := NewLedger(8 * mib)
	var evicted []int
	var accounts []*Account
	for i := range 6 {
		accounts = append(accounts, ledger.Open(func(error) { evicted = append(evicted, i) }))
	}
	accounts[0].Hold(uncountedBytes)
	accounts[1].Hold(3 * mib)
	accounts[2].Hold(3 * mib)
	accounts[1].Release()
	accounts[1].Hold(3 * mib)
	if len(evicted) > 0 || !accounts[0].Tight() {
		t.Fatalf("below the limit: evicted %v, tight %v", evicted, accounts[0].Tight())
	}
	accounts[3].Hold(3 * mib)
	accounts[4].Hold(20 * mib)
	if !slices.Equal(evicted, []int{2, 1, 3}) {
		t.Fatalf("evicted %v", evicted)
	}
	for _, a := range accounts {
		a.Close()
	}
	if left := ledger.total.Load(); left != 0 || len(ledger.accounts) > 0 {
		t.Fatalf("%d bytes and %d accounts are left", left, len(ledger.accounts))
	}
}
