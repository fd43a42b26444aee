import type { Container, PodSpec } from '@muster/kubernetes-api/core/v1';
import type { Job } from '../../job.ts';
import { likeMainContainer } from '../../pods/added-container.ts';
import { shellWord } from '../shell.ts';

export const MASTER_WAIT = 'init-pytorch';

/** A try lasts this long. `--pytorch-init-container-max-tries` counts tries, however many look-ups each has. */
const TRY_SECONDS = 2;
/** A master that has no address after these tries is waiting for a node or an image, and a second more matters little. */
const QUICK_TRIES = 5;
const MAX_LOOK_UPS_PER_TRY = 10;
/** For all workers together. A job of this size or more asks once in each try, as it does under Kubeflow's operator. */
const JOB_LOOK_UPS_PER_TRY = 1000;

/** Delays a worker's start until the master's name resolves, which it does once the master's pod is ready. */
export function withWaitForMaster(spec: PodSpec, job: Job): PodSpec {
  // Under `muster/restart-scope: job` the pod may have been given `Never` in place of `OnFailure`. The kubelet would then
  // fail it when the wait times out, and not run the wait again. So our own script gets no timeout there. An
  // administrator's script cannot be changed, so its pod keeps `OnFailure`.
  const lostRetries = spec.restartPolicy === 'Never' && job.group('Worker')?.restartPolicy === 'OnFailure';
  const custom = job.settings.pytorchInitContainers?.(job.host('Master'));
  return {
    ...spec,
    ...(lostRetries && custom?.length && { restartPolicy: 'OnFailure' }),
    initContainers: [...(spec.initContainers ?? []), ...(custom ?? [waitForMaster(job, !lostRetries)])],
  };
}

function waitForMaster(job: Job, timesOut: boolean): Container {
  const { settings } = job;
  const master = job.host('Master');
  // The nslookup of a recent busybox applies no search domain to a name that has a dot. getent does.
  const lookUp = `nslookup ${shellWord(master)}${master.includes('.') ? ` || getent hosts ${shellWord(master)}` : ''}`;
  const script = [
    'misses=0',
    `until ${lookUp}; do`,
    '  misses=$((misses + 1))',
    '  echo "the master has no address yet (try $misses)"',
    ...restOfTry(lookUp, job.count('Worker')),
    ...(timesOut ? [`  [ "$misses" -lt ${settings.pytorchInitMaxTries} ] || exit 1`] : []),
    'done',
  ];
  const container: Container = {
    name: MASTER_WAIT,
    image: settings.pytorchInitImage,
    imagePullPolicy: 'IfNotPresent',
    command: ['sh', '-c', script.join('\n')],
    resources: { requests: { cpu: '50m', memory: '10Mi' }, limits: { cpu: '100m', memory: '20Mi' } },
  };
  return likeMainContainer(container, job, 'Worker');
}

/**
 * The lines that fill the time until the next try. The first tries look again in between, and print nothing. A resolver
 * may have cached the first miss, but asking again does not make it keep that answer any longer.
 */
function restOfTry(lookUp: string, workers: number): string[] {
  const lookUps = Math.min(Math.floor(JOB_LOOK_UPS_PER_TRY / workers), MAX_LOOK_UPS_PER_TRY);
  if (lookUps <= 1) return [`  sleep ${TRY_SECONDS}`];
  const pause = `sleep ${Number((TRY_SECONDS / lookUps).toFixed(2))}`;
  return [
    // Not every `sleep` takes a fraction.
    `  if [ "$misses" -le ${QUICK_TRIES} ] && ${pause} 2>/dev/null; then`,
    `    for _ in ${Array.from({ length: lookUps - 1 }, (_, index) => index + 1).join(' ')}; do`,
    `      if { ${lookUp}; } >/dev/null 2>&1; then exit 0; fi`,
    `      ${pause}`,
    '    done',
    '  else',
    `    sleep ${TRY_SECONDS}`,
    '  fi',
  ];
}
