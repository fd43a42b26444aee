import { setTimeout as sleep } from 'node:timers/promises';
import { PyTorchJob, RECORD_ANNOTATION, type TrainingJob, trainingRecord } from '@muster/crd-schema';
import { Pods, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { LabelKey } from '@muster/labels';
import type { TargetCluster } from '../target/target.ts';
import { say } from '../terminal.ts';
import { killRank } from './kill.ts';
import { transcript } from '../plugin.ts';

export const JOB = 'recovery';
const VICTIM = `${JOB}-worker-1`;

/** Makes rank 2 of the first attempt stop after the checkpoint of step 100, however slow this process is to kill it. */
export const PAUSE_CONFIG = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'recovery-demo' },
  data: { 'pause-at-step': '120' },
};

export interface Incident {
  /** The job's pods just before the kill. */
  readonly pods: readonly Stored<Pod>[];
  /** In milliseconds since the epoch. */
  readonly killedAt: number;
  /** What `why` said as soon as the operator had noticed. */
  readonly why: string;
}

/** Kills rank 2 once it has paused. */
export async function causeIncident(target: TargetCluster, signal: AbortSignal): Promise<Incident> {
  const { client, namespace } = target;
  const pod = (name: string) => client.get(Pods, { namespace, name });
  const until = async <T>(look: () => Promise<T | undefined | false>): Promise<T> => {
    for (;;) {
      const found = await look();
      if (found) return found;
      await sleep(500, undefined, { signal });
    }
  };

  await until(async () => {
    if ((await pod(VICTIM))?.status?.phase !== 'Running') return false;
    const chunks = [];
    for await (const chunk of client.logs({ namespace, name: VICTIM }, { signal })) chunks.push(chunk);
    return Buffer.concat(chunks).includes('waits to be killed');
  });
  const pods = await client.list(Pods, { namespace, labelSelector: `${LabelKey.jobName}=${JOB}` });
  killRank(await until(() => pod(VICTIM)));
  const killedAt = Date.now();
  say(`\nKilled rank 2, in pod ${VICTIM}, with SIGKILL\n`);

  await until(async () => {
    const job = await client.get<TrainingJob>(PyTorchJob, { namespace, name: JOB });
    const parsed =
      job && trainingRecord.parse(job.metadata.annotations?.[RECORD_ANNOTATION], job.metadata.uid);
    return parsed?.kind === 'valid' && parsed.record.history;
  });
  return { pods, killedAt, why: await transcript(target, 'why', JOB) };
}
