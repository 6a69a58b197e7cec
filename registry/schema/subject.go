package schema

import "strings"

// DefaultContext is that of a subject with no prefix.
const DefaultContext = "."

// SplitSubject takes ":.name:subject" apart. A context's own name is ":.name:", or ":.name".
func SplitSubject(subject string) (context, bare string) {
	if !strings.HasPrefix(subject, ":.") {
		return DefaultContext, subject
	}
	context, bare, _ = strings.Cut(subject[1:], ":")
	return context, bare
}

// JoinSubject returns the one spelling of a subject, which has no prefix in the default context.
func JoinSubject(context, bare string) string {
	if context == DefaultContext && !strings.HasPrefix(bare, ":.") {
		return bare
	}
	return ":" + context + ":" + bare
}

// Beside puts a subject into the context of another, unless it names its own.
func Beside(other, subject string) string {
	context, bare := SplitSubject(subject)
	if bare == subject {
		context, _ = SplitSubject(other)
	}
	return JoinSubject(context, bare)
}

// TopicOf returns the topic whose ACLs a subject follows.
func TopicOf(subject string) string {
	_, bare := SplitSubject(subject)
	if topic, ok := strings.CutSuffix(bare, "-key"); ok {
		return topic
	}
	return strings.TrimSuffix(bare, "-value")
}
