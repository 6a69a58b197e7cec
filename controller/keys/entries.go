package keys

import (
	"net/url"

	"sazava/internal/metadata"
)

func entriesPrefix(kind metadata.EntryKind) string {
	return [metadata.EntryKinds]string{
		metadata.ACLEntries:        "/security/acls/",
		metadata.QuotaEntries:      "/security/quotas/",
		metadata.CredentialEntries: "/security/credentials/",
		metadata.TierEntries:       "/tier/topics/",
	}[kind]
}

// EntryKey holds an entry, in the form of Configs.
func EntryKey(kind metadata.EntryKind, name string) string {
	return entriesPrefix(kind) + url.PathEscape(name)
}

func (r *reader) entry(kind metadata.EntryKind, escapedName string, e Entry) error {
	name, err := url.PathUnescape(escapedName)
	if err != nil || e.deleted() {
		r.draft.SetEntry(kind, name, nil)
		return err
	}
	v, err := decode[configValue](e.Value)
	r.draft.SetEntry(kind, name, &metadata.Entry{Name: name, Values: v.Configs, Revision: e.Revision})
	return err
}
