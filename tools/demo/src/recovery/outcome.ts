import { text } from 'node:stream/consumers';
import { Pods } from '@muster/kube-client';
import type { TargetCluster } from '../target/target.ts';
import type { Incident } from './incident.ts';

/** The wrapper writes the first of these lines, and the example's script the second. */
const MILESTONES = [
  ["every rank's process ran again", /^(\S+) muster: attempt 2 starts/m],
  ['every rank had taken the next training step', /^(\S+) attempt 2 rank \d+ has taken step/m],
] as const;

export interface Outcome {
  readonly hasKeptPods: boolean;
  readonly report: string;
}

/** Compares the pods with those before the kill, and times the restart by their logs. The node has this machine's clock. */
export async function outcomeOf({ client }: TargetCluster, { pods, killedAt }: Incident): Promise<Outcome> {
  const ranks = await Promise.all(
    pods.map(async ({ metadata }) => {
      const uid = (await client.get(Pods, metadata))?.metadata.uid;
      const log = uid ? await text(client.logs(metadata, { container: 'pytorch', timestamps: true })) : '';
      return { name: metadata.name, before: metadata.uid, uid, log };
    }),
  );
  const uids = ranks.map(
    ({ name, before, uid = 'gone' }) =>
      `  ${name}  ${before}  ${uid === before ? 'unchanged' : `is now ${uid}`}`,
  );
  const times = MILESTONES.flatMap(([what, line]) => {
    const last = Math.max(...ranks.map(({ log }) => Date.parse(line.exec(log)?.[1] ?? '')));
    return Number.isNaN(last)
      ? []
      : [`  ${((last - killedAt) / 1000).toFixed(1).padStart(5)} s  until ${what}`];
  });
  return {
    hasKeptPods: ranks.every(({ before, uid }) => uid === before),
    report: ["The pods' uids:", ...uids, ...(times.length > 0 ? ['', 'From the kill:', ...times] : [])].join(
      '\n',
    ),
  };
}
