package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

func features(ctx context.Context, r *run) error {
	properties := r.connection()
	node := r.Int32("node-id", -1, "describe: ask the broker with this `id`")
	named := r.StringArray("feature", nil, "a feature, as `name=level`; for disable, its name")
	release := r.String("release-version", "", "all features as in this `release` of Kafka, such as 4.0")
	metadata := r.String("metadata", "", "the `release` for metadata.version alone")
	r.Bool("unsafe", false, "downgrade even if metadata is lost")
	r.Bool("dry-run", false, "only check")
	action, err := r.subcommand("Show and change the levels of a cluster's features.", map[string][]string{
		"describe": {"node-id"}, "version-mapping": {"release-version"}, "feature-dependencies": {"feature"},
		"upgrade":   {"feature", "release-version", "metadata", "dry-run"},
		"downgrade": {"feature", "release-version", "metadata", "dry-run", "unsafe"},
		"disable":   {"feature", "dry-run", "unsafe"},
	})
	if err := cmp.Or(err, r.excludes("release-version", "feature", "metadata")); err != nil {
		return err
	}
	switch action {
	case "version-mapping":
		return r.printVersionMapping(*release)
	case "feature-dependencies":
		return r.printDependencies(*named)
	case "describe":
		return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error { return r.describeFeatures(ctx, c, *node) })
	}
	levels, err := wantedLevels(action, *release, *metadata, *named)
	if err != nil {
		return err
	}
	return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error { return r.updateFeatures(ctx, c, action, levels) })
}

func (r *run) describeFeatures(ctx context.Context, c *client.Client, node int32) error {
	var asked kmsg.Requestor = c
	if r.Changed("node-id") {
		asked = c.Broker(int(node))
	}
	req := kmsg.NewPtrApiVersionsRequest()
	req.ClientSoftwareName, req.ClientSoftwareVersion = "sazava", kafkaVersion
	resp, err := req.RequestWith(ctx, asked)
	if err != nil {
		return err
	}
	finalized, epoch := map[string]int16{}, "-"
	for _, f := range resp.FinalizedFeatures {
		finalized[f.Name] = f.MaxVersionLevel
	}
	if resp.FinalizedFeaturesEpoch >= 0 {
		epoch = decimal(resp.FinalizedFeaturesEpoch)
	}
	slices.SortFunc(resp.SupportedFeatures, func(a, b kmsg.ApiVersionsResponseSupportedFeature) int { return cmp.Compare(a.Name, b.Name) })
	for _, f := range resp.SupportedFeatures {
		r.printf("Feature: %-40s  SupportedMinVersion: %-15s  SupportedMaxVersion: %-15s  FinalizedVersionLevel: %-15s  Epoch: %s\n",
			f.Name, levelText(f.Name, f.MinVersion), levelText(f.Name, f.MaxVersion), levelText(f.Name, finalized[f.Name]), epoch)
	}
	return client.Refused(resp.ErrorCode, nil)
}

func parseFeature(text string) (string, int16, error) {
	name, number, _ := strings.Cut(text, "=")
	level, err := strconv.ParseInt(strings.TrimSpace(number), 10, 16)
	if err != nil {
		return "", 0, fmt.Errorf("--feature %s is not of the form name=level", text)
	}
	return strings.TrimSpace(name), int16(level), nil
}

func wantedLevels(action, release, metadata string, named []string) (map[string]int16, error) {
	levels := map[string]int16{}
	if release+metadata != "" {
		level, err := parseRelease(release + metadata)
		if err != nil {
			return nil, err
		}
		levels[metadataVersion] = level
	}
	for _, f := range kafkaFeatures() {
		if level := f.levelAt(levels[metadataVersion]); release != "" && (level > 0 || action != "upgrade") {
			levels[f.name] = level
		}
	}
	for _, text := range named {
		if action == "disable" {
			text += "=0"
		}
		name, level, err := parseFeature(text)
		if _, twice := levels[name]; err != nil || twice {
			return nil, cmp.Or(err, fmt.Errorf("the feature %s is given more than once", name))
		}
		levels[name] = level
	}
	if len(levels) == 0 {
		return nil, errors.New("name at least one feature to " + action)
	}
	return levels, nil
}

func (r *run) updateFeatures(ctx context.Context, c *client.Client, action string, levels map[string]int16) error {
	const upgrade, safeDowngrade, unsafeDowngrade = 1, 2, 3
	kind := int8(safeDowngrade)
	if action == "upgrade" {
		kind = upgrade
	} else if r.Changed("unsafe") {
		kind = unsafeDowngrade
	}
	req := kmsg.NewPtrUpdateFeaturesRequest()
	req.ValidateOnly = r.Changed("dry-run")
	for _, name := range client.SortedKeys(levels) {
		req.FeatureUpdates = append(req.FeatureUpdates,
			kmsg.UpdateFeaturesRequestFeatureUpdate{Feature: name, MaxVersionLevel: levels[name], UpgradeType: kind, AllowDowngrade: kind != upgrade})
	}
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	refusals := map[string]error{}
	for _, result := range resp.Results {
		refusals[result.Feature] = client.Refused(result.ErrorCode, result.ErrorMessage)
	}
	failed, done, notDone := 0, "was", "Could not"
	if req.ValidateOnly {
		done, notDone = "can be", "Can not"
	}
	for _, name := range client.SortedKeys(levels) {
		to := fmt.Sprintf(" to %d", levels[name])
		if action == "disable" {
			to = ""
		}
		if refusal := cmp.Or(client.Refused(resp.ErrorCode, resp.ErrorMessage), refusals[name]); refusal != nil {
			r.printf("%s %s %s%s. %v\n", notDone, action, name, to, refusal)
			failed++
		} else {
			r.printf("%s %s %sd%s.\n", name, done, action, to)
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d out of %d operation(s) failed", failed, len(levels))
	}
	return nil
}
