import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { buildApps } from '../build.ts';
import { ExitCode } from '../exit-code.ts';
import { follow } from '../follow/follow.ts';
import { readManifest } from '../manifest/manifest.ts';
import { howToUse, startLocal, whyNoContainers } from '../target/local.ts';
import { submit } from '../target/submit.ts';
import type { Run } from '../target/target.ts';
import { say } from '../terminal.ts';
import { train, type TrainOptions } from '../train.ts';
import { causeIncident, JOB, PAUSE_CONFIG } from './incident.ts';
import { outcomeOf } from './outcome.ts';
import { transcript } from '../plugin.ts';

const EXAMPLE = 'docs/examples/pytorch-recovery.yaml';

/**
 * The volume for the example's claim, since the local node has no StorageClass. The node has a private `/var/lib`,
 * which is removed when it stops.
 */
const VOLUME = {
  apiVersion: 'v1',
  kind: 'PersistentVolume',
  metadata: { name: 'checkpoints' },
  spec: {
    capacity: { storage: '1Gi' },
    accessModes: ['ReadWriteOnce'],
    hostPath: { path: '/var/lib/checkpoints', type: 'DirectoryOrCreate' },
  },
};

/** Shows a job that loses a rank and restarts in place, and resolves to the exit code. */
export async function recovery(options: Omit<TrainOptions, 'context'>, run: Run): Promise<number> {
  const { keep = false, controlPlane = false } = options;
  const path = fileURLToPath(new URL(`../../../../${EXAMPLE}`, import.meta.url));
  // With no container there is nothing to kill.
  if (whyNoContainers(controlPlane)) return train(path, options, run);

  const manifest = readManifest(path, EXAMPLE);
  await buildApps(['training-operator', 'kubectl-muster'], run.signal);
  const target = await startLocal(manifest, 'node', run);
  await target.kubectl(['create', '--filename=-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [VOLUME, PAUSE_CONFIG] }),
  });
  if (keep) say(`\n${howToUse(target)}`);

  say(`\nApplying ${EXAMPLE}, with a hostPath volume for its checkpoints`);
  const [job] = await submit(manifest, target);
  if (!job) throw new Error(`${EXAMPLE} has no job`);
  const ended = new AbortController();
  const [ending, incident] = await Promise.all([
    follow(job, target, { waitsForever: false, signal: run.signal }).finally(() => ended.abort()),
    causeIncident(target, ended.signal).catch((error: unknown) => {
      if (!ended.signal.aborted) throw error;
    }),
  ]);

  if (incident) say(`\nJust after the kill:\n\n${incident.why}`);
  say(`\nNow:\n\n${await transcript(target, 'status', JOB)}\n\n${await transcript(target, 'why', JOB)}`);
  const outcome = incident && (await outcomeOf(target, incident));
  if (outcome) say(`\n${outcome.report}`);
  const hasRecovered = ending === 'Succeeded' && outcome?.hasKeptPods;
  say(
    `\nPyTorchJob ${JOB} ${hasRecovered ? 'lost a rank, restarted in place and succeeded' : 'showed no recovery in place'}.`,
  );
  if (keep) {
    say(`\n${howToUse(target)}`);
    if (!run.signal.aborted) await once(run.signal, 'abort');
  }
  return hasRecovered ? ExitCode.succeeded : ExitCode.failed;
}
