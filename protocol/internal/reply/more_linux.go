package reply

import "syscall"

// moreFollows lets a reply's header share a packet with its records.
const moreFollows = syscall.MSG_MORE
