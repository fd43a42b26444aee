import type { MPIJobSpec } from '@muster/crd-schema';
import type { Job } from '../../job.ts';
import { shellWord } from '../shell.ts';
import { KUBECTL_PATH } from './paths.ts';

/** The variable that holds the launcher pod's address. A pod that an earlier operator created lacks it. */
export const LAUNCHER_IP = 'MUSTER_LAUNCHER_IP';

const KUBECTL = `${KUBECTL_PATH}/kubectl`;
const DEFAULT_CONTAINER = 'kubectl.kubernetes.io/default-container';
const SIDECAR_WAIT_SECONDS = 60;
/** A container that has exited is not ready, and never will be. Its reason makes it differ from `NAME=false`. */
const READINESS = ['initContainerStatuses', 'containerStatuses']
  .map((list) => `{range .status.${list}[*]}{.name}={.ready}{.state.terminated.reason} {end}`)
  .join('');

/**
 * Under a service mesh a pod has no network until its proxy is ready, which may be after `mpirun` has started. So this
 * waits until the API server answers and the worker's other containers are ready. Retrying the exec would not do,
 * because its failure may be that of a command that has already run.
 */
const WAIT_FOR_SIDECARS = [
  'sidecars_are_ready() {',
  `  states=$(${KUBECTL} get pod "$pod" --ignore-not-found --output 'jsonpath=${READINESS}') || return`,
  '  for state in $states; do',
  '    case $state in "$container=false") ;; *=false) return 1 ;; esac',
  '  done',
  '}',
  `deadline=$(( $(date +%s) + ${SIDECAR_WAIT_SECONDS} ))`,
  // The script is mounted in the workers too, which have no kubectl to wait with.
  `while [ -x ${KUBECTL} ] && ! sidecars_are_ready && [ "$(date +%s)" -lt "$deadline" ]; do`,
  '  echo "Waiting for the API server, and for the sidecars of $pod to be ready" >&2',
  '  sleep 2',
  'done',
];

/**
 * Intel MPI and MPICH tell a worker to connect back to the launcher's host name. The job has no Service, so that name
 * does not resolve there, and it is replaced by the pod's address.
 */
const USE_LAUNCHER_ADDRESS = [
  'self=$(uname -n)',
  'previous=',
  'for word do',
  '  shift',
  '  case "$previous $word" in',
  `    "--upstream-host $self" | "--control-port $self:"*) word=\${${LAUNCHER_IP}:-$self}\${word#"$self"} ;;`,
  '  esac',
  '  set -- "$@" "$word"',
  '  previous=$word',
  'done',
];

/** The lines of `kubexec.sh`. Like ssh, it takes a host and then words that the remote shell reads as one command. */
export function kubexec(job: Job<MPIJobSpec>): string[] {
  const container = workerContainer(job);
  const choice = container ? ` --container ${shellWord(container)}` : '';
  const isInPlace = job.policy.restartStrategy === 'in-place';
  // `kubectl exec` gives a command the variables that the container was created with, and so the pod's first attempt.
  const attempt = isInPlace ? '${MUSTER_ATTEMPT:+export MUSTER_ATTEMPT=$MUSTER_ATTEMPT; }' : '';
  return [
    `container=${shellWord(container ?? '')}`,
    'pod=$1',
    'shift',
    ...USE_LAUNCHER_ADDRESS,
    ...WAIT_FOR_SIDECARS,
    'set -x',
    `exec ${KUBECTL} exec "$pod"${choice} -- /bin/sh -c "${attempt}$*"`,
  ];
}

/**
 * The container that kubectl would choose if the pod were just its template. It is always named, because an injected
 * sidecar may come first in the pod, or be made its default container.
 */
function workerContainer(job: Job<MPIJobSpec>): string | undefined {
  const { metadata, spec } = job.group('Worker')?.template ?? {};
  const names = spec?.containers?.map(({ name }) => name) ?? [];
  const annotated = names.find((name) => name === metadata?.annotations?.[DEFAULT_CONTAINER]);
  return job.spec.mainContainer || (annotated ?? names[0]);
}
