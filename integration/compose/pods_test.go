//go:build compose

package compose

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// A statefulSet has the fields that decide how its pods run.
type statefulSet struct {
	Metadata struct{ Name, Namespace string }
	Spec     struct {
		Replicas    int
		ServiceName string
		Template    struct{ Spec podSpec }
	}
}

type podSpec struct {
	TerminationGracePeriodSeconds int
	SecurityContext               struct{ RunAsUser, RunAsGroup int }
	Volumes                       []struct {
		Name      string
		ConfigMap *struct{ Name string }
		Secret    *struct{ SecretName string }
	}
	Containers []struct {
		Image         string
		Command, Args []string
		Env           []struct {
			Name, Value string
			ValueFrom   struct {
				FieldRef     *struct{ FieldPath string }
				SecretKeyRef *struct{ Name, Key string }
			}
		}
		Ports []struct {
			Name          string
			ContainerPort int
		}
		VolumeMounts    []struct{ Name, MountPath string }
		SecurityContext struct{ ReadOnlyRootFilesystem bool }
		ReadinessProbe  struct{ HTTPGet struct{ Path, Port string } }
		Lifecycle       struct {
			PreStop struct{ Exec struct{ Command []string } }
		}
	}
}

// A pod is a container that runs as a kubelet would run it.
type pod struct {
	container
	spec podSpec
}

func secretOf(t *testing.T, k *apiServer, name string) map[string]string {
	texts := map[string]string{}
	for key, value := range get[struct{ Data map[string][]byte }](t, k, "secret", name).Data {
		texts[key] = string(value)
	}
	return texts
}

// startPod keeps the pod's claim in a volume that is named after the network.
func (n network) startPod(t *testing.T, k *apiServer, set statefulSet, ordinal int) pod {
	spec, name := set.Spec.Template.Spec, fmt.Sprint(set.Metadata.Name, "-", ordinal)
	c := spec.Containers[0]
	args := []string{
		"--network", string(n), "--hostname", name, "--network-alias", fmt.Sprintf("%s.%s.%s.svc.cluster.local", name, set.Spec.ServiceName, set.Metadata.Namespace),
		"--no-healthcheck", "--cap-drop=ALL", fmt.Sprint("--read-only=", c.SecurityContext.ReadOnlyRootFilesystem),
		fmt.Sprintf("--user=%d:%d", spec.SecurityContext.RunAsUser, spec.SecurityContext.RunAsGroup),
	}
	fields := map[string]string{"metadata.name": name, "spec.nodeName": "node", "status.hostIP": "127.0.0.1"}
	for _, variable := range c.Env {
		if from := variable.ValueFrom; from.FieldRef != nil {
			variable.Value = fields[from.FieldRef.FieldPath]
		} else if from.SecretKeyRef != nil {
			variable.Value = secretOf(t, k, from.SecretKeyRef.Name)[from.SecretKeyRef.Key]
		}
		args = append(args, "-e", variable.Name+"="+variable.Value)
	}
	sources := map[string]string{"data": string(n) + name}
	for _, volume := range spec.Volumes {
		if volume.Secret != nil {
			sources[volume.Name] = writeFiles(t, secretOf(t, k, volume.Secret.SecretName))
		} else {
			sources[volume.Name] = writeFiles(t, get[struct{ Data map[string]string }](t, k, "configmap", volume.ConfigMap.Name).Data)
		}
	}
	t.Cleanup(func() { _, _ = k.try("docker", "volume", "rm", sources["data"]) })
	for _, mount := range c.VolumeMounts {
		args = append(args, "-v", sources[mount.Name]+":"+mount.MountPath)
	}
	outside := strings.Fields(k.kubectl(t, "get", "service", name+"-external", "-o", "jsonpath={.spec.ports[0]['nodePort','targetPort']}"))
	args = append(args, publish(fmt.Sprint(outside[0], ":", spec.port(outside[1])))...)
	return pod{startContainer(t, slices.Concat(args, []string{c.Image}, c.Command, c.Args)...), spec}
}

func (s podSpec) port(name string) int {
	for _, port := range s.Containers[0].Ports {
		if port.Name == name {
			return port.ContainerPort
		}
	}
	return 0
}

func (p pod) awaitReady(t *testing.T, k *apiServer) {
	t.Helper()
	probe := p.spec.Containers[0].ReadinessProbe.HTTPGet
	eventually(t, func(context.Context) error {
		if state := p.inspect(t, "{{.State.Status}}"); state != "running" {
			t.Fatalf("the pod is %s", state)
		}
		if output, err := k.try("docker", "exec", string(p.container), "wget", "-qO-", fmt.Sprintf("http://127.0.0.1:%d%s", p.spec.port(probe.Port), probe.Path)); err != nil {
			return fmt.Errorf("the pod is not ready: %s", output)
		}
		return nil
	})
}

func (p pod) delete(t *testing.T) {
	t.Helper()
	docker(t, append([]string{"exec", string(p.container)}, p.spec.Containers[0].Lifecycle.PreStop.Exec.Command...)...)
	docker(t, "stop", "-t", fmt.Sprint(p.spec.TerminationGracePeriodSeconds), string(p.container))
	if status := p.inspect(t, "{{.State.ExitCode}}"); status != "0" {
		t.Errorf("the pod ended with status %s", status)
	}
	p.remove()
}
