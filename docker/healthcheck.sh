#!/usr/bin/env bash
# Sets its own pace, since only new engines have --start-interval: it answers
# the moment that a broker first serves, and from then on every few seconds.
served=/dev/shm/sazava.served
if [[ -e $served ]]; then
  sazava health || exit
  exec sleep 2
fi
until [[ -e /dev/shm/sazava.json ]] && sazava health 2>/dev/null; do
  ((SECONDS < 20)) || exec sazava health
  if ((SECONDS < 2)); then sleep 0.05; else sleep 0.5; fi
done
: >"$served"
