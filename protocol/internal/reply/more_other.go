//go:build !linux

package reply

// moreFollows is Linux's MSG_MORE, which other systems lack.
const moreFollows = 0
