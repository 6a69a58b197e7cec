package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Secret bool   `json:"secret"`
	Source string `json:"source"`
}

// settings describes the query's topic, or else its broker.
func (s *session) settings(ctx context.Context, query url.Values) (all []setting, err error) {
	var described kadm.ResourceConfigs
	if id, notID := strconv.ParseInt(query.Get("broker"), 10, 32); notID == nil {
		described, err = s.admin.DescribeBrokerConfigs(ctx, int32(id))
	} else {
		described, err = s.admin.DescribeTopicConfigs(ctx, query.Get("topic"))
	}
	sources := map[kmsg.ConfigSource]string{
		kmsg.ConfigSourceDynamicTopicConfig: "topic", kmsg.ConfigSourceDynamicBrokerConfig: "broker", kmsg.ConfigSourceDynamicDefaultBrokerConfig: "cluster",
		kmsg.ConfigSourceStaticBrokerConfig: "file", kmsg.ConfigSourceDefaultConfig: "default",
	}
	for _, resource := range described {
		err = cmp.Or(err, explained(resource.Err, resource.ErrMessage))
		for _, c := range resource.Configs {
			all = append(all, setting{c.Key, c.MaybeValue(), c.Sensitive, sources[c.Source]})
		}
	}
	slices.SortFunc(all, func(a, b setting) int { return strings.Compare(a.Key, b.Key) })
	return all, err
}

type aclRow struct {
	Principal string `json:"principal"`
	Host      string `json:"host"`
	Allows    bool   `json:"allows"`
	Operation string `json:"operation"`
	Type      string `json:"type"`
	Name      string `json:"name"`
	Prefixed  bool   `json:"prefixed"`
}

type aclsView struct {
	Enforced bool     `json:"enforced"`
	ACLs     []aclRow `json:"acls"`
}

func (s *session) acls(ctx context.Context, _ url.Values) (aclsView, error) {
	v := aclsView{ACLs: []aclRow{}}
	resp, err := (&kmsg.DescribeACLsRequest{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny, Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}).RequestWith(ctx, s.client)
	if err != nil || resp.ErrorCode == kerr.SecurityDisabled.Code {
		return v, err
	}
	words := func(name fmt.Stringer) string { return strings.ToLower(strings.ReplaceAll(name.String(), "_", " ")) }
	for _, r := range resp.Resources {
		for _, a := range r.ACLs {
			v.ACLs = append(v.ACLs, aclRow{
				a.Principal, a.Host, a.PermissionType == kmsg.ACLPermissionTypeAllow, words(a.Operation),
				words(r.ResourceType), r.ResourceName, r.ResourcePatternType == kmsg.ACLResourcePatternTypePrefixed,
			})
		}
	}
	slices.SortFunc(v.ACLs, func(a, b aclRow) int {
		return slices.Compare([]string{a.Principal, a.Type, a.Name, a.Operation, a.Host}, []string{b.Principal, b.Type, b.Name, b.Operation, b.Host})
	})
	v.Enforced = true
	if err := kerr.ErrorForCode(resp.ErrorCode); errors.Is(err, kerr.ClusterAuthorizationFailed) {
		return v, refuse(http.StatusForbidden, "listing ACLs takes the right to describe the cluster")
	}
	return v, kerr.ErrorForCode(resp.ErrorCode)
}

type transactionRow struct {
	ID          string `json:"id"`
	State       string `json:"state"`
	Producer    string `json:"producer"`
	Coordinator int32  `json:"coordinator"`
	// Began is in milliseconds since 1970, or unknown. Timeout is in milliseconds.
	Began      int64    `json:"began"`
	Timeout    int32    `json:"timeout"`
	Partitions []string `json:"partitions"`
}

type transactionsView struct {
	Transactions []transactionRow `json:"transactions"`
	Matching     int              `json:"matching"`
	Notes        []string         `json:"notes"`
}

// transactions lists the open ones first.
func (s *session) transactions(ctx context.Context, query url.Values) (transactionsView, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*brokerPatience)
	defer cancel()
	v := transactionsView{Transactions: []transactionRow{}, Notes: []string{}}
	all, err := s.admin.ListTransactions(ctx, nil, nil)
	if err != nil {
		v.Notes = append(v.Notes, fmt.Sprintf("Some transactions may be missing: %s.", plainly(err)))
	}
	var open, ended []kadm.ListedTransaction
	for _, t := range all.Sorted() {
		if t.State == "Ongoing" || strings.HasPrefix(t.State, "Prepare") {
			open = append(open, t)
		} else {
			ended = append(ended, t)
		}
	}
	var ids []string
	for _, t := range pageOf(append(open, ended...), query) {
		ids = append(ids, t.TxnID)
	}
	if v.Matching = len(all); len(ids) == 0 { // Describing none would mean all.
		return v, nil
	}
	described, _ := s.admin.DescribeTransactions(ctx, ids...) // What is missing shows as unknown.
	for _, id := range ids {
		row := transactionRow{id, all[id].State, strconv.FormatInt(all[id].ProducerID, 10), all[id].Coordinator, unknown, unknown, []string{}}
		if d, ok := described[id]; ok && d.Err == nil {
			row.Began, row.Timeout = d.StartTimestamp, d.TimeoutMillis
			d.Topics.Each(func(topic string, p int32) { row.Partitions = append(row.Partitions, fmt.Sprint(topic, "-", p)) })
			slices.Sort(row.Partitions)
		}
		v.Transactions = append(v.Transactions, row)
	}
	return v, nil
}
