#!/usr/bin/env bash
# Sets its own pace, since only new engines have --start-interval: it answers
# the moment that a broker first serves, and from then on every few seconds.
state=/dev/shm/sazava
has_broker() { [[ -e $state.json || -e $state.starting ]]; }

# A container may be there to run tools. One with a broker's variables gets longer to start it.
if ! has_broker && [[ ! -e $state.idle && ! -e $state.served ]]; then
  patience=3
  for name in KAFKA_{,CFG_}{LISTENERS,ADVERTISED_LISTENERS,ADVERTISED_HOST_NAME,PROCESS_ROLES}; do
    [[ -z ${!name:-} ]] || patience=20
  done
  until has_broker || ((SECONDS >= patience)); do sleep 0.05; done
fi
if ! has_broker; then
  : >"$state.idle"
  rm -f "$state.served"
  echo "No broker runs in this container."
  exec sleep 2
fi

if [[ -e $state.served ]]; then
  sazava health || exit
  exec sleep 2
fi
until [[ -e $state.json ]] && sazava health 2>/dev/null; do
  ((SECONDS < 20)) || exec sazava health
  if ((SECONDS < 2)); then sleep 0.05; else sleep 0.5; fi
done
: >"$state.served"
