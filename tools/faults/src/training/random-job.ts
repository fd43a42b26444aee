import type { TrainingJob } from '@muster/crd-schema';
import { nodeOf } from '../env/env.ts';
import type { Random } from '../env/random.ts';
import { JOB, type JobKind } from './jobs.ts';

export const STALL_TIMEOUT_MS = 16_000;
export const IDENTICAL_FAILURE_LIMIT = 2;
export const LOST_NODE_GRACE_MS = 5000;

const FAILURE_RULES = JSON.stringify([
  { action: 'RestartFree', reasons: ['Disrupted'] },
  { action: 'Fail', exitCodes: [1] },
  { action: 'Restart', exitCodes: ['128-255'] },
]);

/** Users also switch these on and off while a job runs. */
export const SWITCHED_ANNOTATIONS = [
  ['muster/restart-strategy', 'in-place', 0.4],
  ['muster/restart-grace', '3s', 0.5],
  ['muster/checkpoint-signal', 'SIGUSR1', 0.3],
] as const;

/** Each annotation's value, and the share of jobs that have it. */
const ANNOTATIONS = [
  ['muster/restart-scope', 'job', 0.5],
  ['muster/services', 'per-job', 0.2],
  ['muster/startup-deadline', '15s', 0.1],
  ['muster/failure-rules', FAILURE_RULES, 0.2],
  ['muster/stall-timeout', `${STALL_TIMEOUT_MS / 1000}s`, 0.15],
  ['muster/progress-text', 'step', 0.4],
  ['muster/stall-action', 'report', 0.3],
  ['muster/identical-failure-limit', `${IDENTICAL_FAILURE_LIMIT}`, 0.2],
  ['muster/lost-node-grace', `${LOST_NODE_GRACE_MS / 1000}s`, 0.3],
  ['muster/avoid-node-after', '1', 0.15],
  ['muster/finish-on', 'main-container', 0.2],
  ['muster/success-policy', 'all-replicas', 0.2],
  ...SWITCHED_ANNOTATIONS,
] as const;

export const JOB_ANNOTATIONS = ANNOTATIONS.map(([key]) => key);

/**
 * The pods of a gang are placed by its scheduler. All others name their node, so that they are deleted gracefully.
 * The job has `annotation`, and a random choice of the others.
 */
export function randomJob(
  random: Random,
  { kind, lead }: JobKind,
  namespace: string,
  isGang: boolean,
  annotation?: string,
): TrainingJob {
  const annotations = Object.fromEntries(
    ANNOTATIONS.flatMap(([key, value, share]) =>
      random.chance(share) || key === annotation ? [[key, value]] : [],
    ),
  );
  const restartPolicy = random.pick(['ExitCode', 'ExitCode', 'OnFailure', 'OnFailure', 'Never']);
  const containers = [
    {
      name: kind.mainContainer ?? 'main',
      image: 'trainer',
      ...(random.chance(0.9) && { command: ['train'] }),
    },
    ...(annotations['muster/finish-on'] ? [{ name: 'sidecar', image: 'proxy' }] : []),
  ];
  const replicas = (count: number): object => ({
    replicas: count,
    restartPolicy,
    template: { spec: { ...(!isGang && { nodeName: nodeOf(namespace) }), containers } },
  });
  return {
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    metadata: { namespace, name: JOB, annotations },
    spec: {
      [kind.replicaField]: { [lead]: replicas(1), Worker: replicas(random.between(1, 3)) },
      runPolicy: {
        cleanPodPolicy: random.pick(['None', 'Running', 'All']),
        ...(random.chance(0.3) && { backoffLimit: random.between(0, 3) }),
        ...(random.chance(0.2) && { ttlSecondsAfterFinished: random.between(0, 5) }),
        ...(random.chance(0.1) && { suspend: true }),
      },
    },
  } as TrainingJob;
}
