package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/internal/checkup"
	"sazava/internal/cli/client"
	"sazava/internal/extension"
	"sazava/internal/trouble"
	"sazava/internal/wake"
)

const stopPoll = 250 * time.Millisecond

// A finding is something that is wrong, and what to do about it.
type finding struct {
	Severity trouble.Severity `json:"severity"`
	Problem  string           `json:"problem"`
	Remedy   string           `json:"remedy"`
}

type clusterHealth struct {
	Healthy  bool      `json:"healthy"`
	Findings []finding `json:"findings"`
}

func showHealth(ctx context.Context, s *session, _ []string) error {
	cluster, topics, err := s.examine(ctx)
	if err != nil {
		return err
	}
	asking, cancel := context.WithTimeout(ctx, checkup.Patience)
	defer cancel()
	quorum, _ := s.Quorum(asking) // The brokers' own troubles tell of a lost quorum.
	findings := diagnose(cluster, topics, quorum.Voters)
	err = show(s, clusterHealth{len(findings) == 0, findings}, func() {
		if len(findings) == 0 {
			s.sayf("All is well: %s up, and every replica of %s in sync.", plural(len(cluster.Brokers), "broker"), plural(len(topics), "topic"))
		}
		for _, f := range findings {
			s.sayf("%s: %s", strings.ToUpper(string(f.Severity)), f.Problem)
			s.sayf("  %s", f.Remedy)
		}
	})
	if err == nil && len(findings) > 0 {
		return fmt.Errorf("the cluster has %s", plural(len(findings), "problem"))
	}
	return err
}

// diagnose states what the metadata shows at once, where a broker reports it only after it has lasted.
func diagnose(cluster clusterDetail, topics kadm.TopicDetails, voters []client.Voter) []finding {
	findings := []finding{}
	var offline, behind []client.Partition
	for _, name := range client.PartitionsOf(topics) {
		if p := topics[name.Topic].Partitions[name.Index]; p.Leader < 0 {
			offline = append(offline, name)
		} else if len(p.ISR) < len(p.Replicas) && !cluster.moving[name] {
			behind = append(behind, name)
		}
	}
	if len(offline) > 0 {
		findings = append(findings, finding{trouble.Critical, "No broker leads " + someOf(offline) + ", which can be neither written nor read.",
			fmt.Sprintf("Start the brokers that hold the replicas, such as %s.", client.JoinIDs(topics[offline[0].Topic].Partitions[offline[0].Index].Replicas))})
	}
	for _, t := range cluster.Troubles {
		if !slices.Contains([]string{"partitions_offline", "broker_down", "under_replicated"}, t.Name) && (t.Name != "voter_down" || voters == nil) {
			findings = append(findings, finding{t.Severity, fmt.Sprintf("%s (%s, says broker %s)", t.Meaning, t.Detail, client.JoinIDs(t.Brokers)), t.Remedy})
		}
	}
	for _, b := range cluster.Brokers {
		if !b.Up {
			findings = append(findings, finding{trouble.Warning, fmt.Sprintf("Broker %d is down, and holds %s.", b.ID, plural(b.Replicas, "replica")),
				fmt.Sprintf("Start it. If it is gone for good, run `sazava cluster drain %d` and `sazava cluster forget %[1]d`.", b.ID)})
		}
	}
	findings = append(findings, votersDown(voters)...)
	if len(behind) > 0 {
		findings = append(findings, finding{trouble.Warning, "A replica of " + someOf(behind) + " is out of sync.",
			"If its broker runs, it is catching up, or its log says why it cannot fetch. Stop no other broker meanwhile."})
	}
	slices.SortStableFunc(findings, func(a, b finding) int { return strings.Compare(string(a.Severity), string(b.Severity)) })
	return findings
}

func votersDown(voters []client.Voter) (findings []finding) {
	for _, v := range voters {
		if v.State != "down" {
			continue
		}
		remedy := "Start it. If most voters are gone for good, stop every node and run `sazava metadata restore`."
		if slices.ContainsFunc(voters, func(other client.Voter) bool { return other.State == "leader" }) {
			remedy = fmt.Sprintf("Start it before you stop another. If it is gone for good, run `sazava cluster voters remove %d`.", v.ID)
		}
		findings = append(findings, finding{trouble.Warning, fmt.Sprintf("The voter %d, at %s, is down.", v.ID, v.Address), remedy})
	}
	return findings
}

func someOf(partitions []client.Partition) string {
	if len(partitions) == 1 {
		return partitions[0].String()
	}
	return fmt.Sprintf("%s and %d more", partitions[0], len(partitions)-1)
}

func (a *app) clusterMayStop() *cobra.Command {
	command := &cobra.Command{
		Use: "may-stop NODE", Short: "Exit with 0 if a node has caught up, and the others can do without it", Args: cobra.ExactArgs(1), ValidArgsFunction: a.complete(brokerIDs),
	}
	wait := command.Flags().Bool("wait", false, "wait until it may, for up to --timeout")
	command.RunE = a.brief(func(ctx context.Context, s *session, args []string) error {
		id, err := parseBroker(args[0])
		if err != nil {
			return err
		}
		for {
			answer, err := extension.Ask(ctx, s, extension.Question{MayStop: &id})
			if err == nil && len(answer.Stop.Obstacles) == 0 {
				return show(s, answer.Stop, func() {
					s.sayf("Node %d may be stopped.", id)
					for _, cost := range answer.Stop.Costs {
						s.sayf("While it is down, %s.", cost)
					}
				})
			} else if err == nil {
				err = fmt.Errorf("node %d should not be stopped yet: %s", id, strings.Join(answer.Stop.Obstacles, "; "))
			}
			if deadline, _ := ctx.Deadline(); !*wait || errors.Is(err, extension.ErrUnsupported) || time.Until(deadline) < 2*stopPoll || wake.Sleep(ctx, stopPoll) != nil {
				return err
			}
		}
	})
	return command
}
