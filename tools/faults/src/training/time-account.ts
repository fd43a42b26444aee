import type { TrainingRecord } from '@muster/crd-schema';
import type { KubeObject, Stored } from '@muster/kube-client';
import type { TestEnv } from '../env/env.ts';

/** Checks that a stored account covers each second from the job's creation to the start of its present phase once. */
export function checkTimeAccount(
  { violated, count }: TestEnv,
  job: Stored<KubeObject>,
  { time }: TrainingRecord,
): void {
  if (!time) return;
  const accounted = Object.values(time.seconds ?? {}).reduce((sum, seconds) => sum + seconds, 0);
  const elapsed = (Date.parse(time.since) - Date.parse(job.metadata.creationTimestamp ?? '')) / 1000;
  if (accounted !== elapsed) violated('time adds up', `${accounted} s are accounted for, of ${elapsed} s`);
  count(`phases stored: ${time.phase}`);
}
