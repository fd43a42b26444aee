import { expect } from '@jest/globals';
import { waitIn } from '@muster/controller-runtime';
import { Pods } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { type Job, job, type Role } from '../training/jobs.fixture.ts';
import type { Scenario } from '../training/scenario.fixture.ts';

export const cpus = (amount: number) => ({ resources: { requests: { cpu: String(amount) } } });

interface GangOptions extends Role {
  readonly name?: string;
  readonly runPolicy?: object;
  readonly annotations?: Record<string, string>;
}

/** A job of workers that each ask for one CPU, and whose pods are replaced when they fail. */
export function gang(
  replicas: number,
  { name, runPolicy = {}, annotations, ...role }: GangOptions = {},
): Job {
  const Worker = { replicas, container: cpus(1), restartPolicy: 'OnFailure', ...role };
  const manifest = job('PyTorchJob', { Worker }, { runPolicy }, name);
  return { ...manifest, metadata: { ...manifest.metadata, annotations } };
}

export async function podsOf(s: Scenario) {
  return (await s.list(Pods)).filter(({ metadata }) => metadata.name.startsWith(`${s.name}-`));
}

/** Waits until the job counts this many running workers, none of them among `oldUids`. Resolves to their uids. */
export function runs(s: Scenario, count: number, oldUids: readonly string[] = []): Promise<string[]> {
  return eventually(`${count} pods of ${s.namespace}/${s.name} to run`, async () => {
    const uids = (await podsOf(s))
      .filter(({ metadata, status }) => status?.phase === 'Running' && !metadata.deletionTimestamp)
      .map(({ metadata }) => metadata.uid);
    expect(uids).toHaveLength(count);
    expect(uids.filter((uid) => oldUids.includes(uid))).toEqual([]);
    expect((await s.job()).status?.replicaStatuses?.Worker?.active).toBe(count);
    return uids;
  });
}

/** Waits until the job's status names such a wait, or with `undefined` names none. */
export function waitsFor(s: Scenario, expected: RegExp | undefined): Promise<void> {
  return eventually(`the status of ${s.namespace}/${s.name} to name ${expected ?? 'no wait'}`, async () => {
    const wait = waitIn((await s.job()).status?.conditions?.at(-1)?.message);
    expect(wait).toEqual(expected && expect.stringMatching(expected));
  });
}

export function annotate(s: Scenario, annotations: Record<string, string | null>) {
  return s.patch(s.jobs, s.name, { metadata: { annotations } });
}

/** Resolves once this much time has passed, so that a deadline or several cycles of a scheduler lie in the past. */
export function outlast(seconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, seconds * 1000));
}
