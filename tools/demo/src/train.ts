import { once } from 'node:events';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { TrainJob } from '@muster/crd-schema';
import { formatSelector, LabelKey, TRAINJOB_PODS } from '@muster/labels';
import { buildApps } from './build.ts';
import { ExitCode } from './exit-code.ts';
import { follow, type Outcome } from './follow/follow.ts';
import { readManifest } from './manifest/manifest.ts';
import { transcript } from './plugin.ts';
import { useExisting } from './target/existing.ts';
import { howToUse, operatorsFor, startLocal, whyNoContainers } from './target/local.ts';
import { submit, type Submitted } from './target/submit.ts';
import type { Run, TargetCluster } from './target/target.ts';
import { say, shellQuote } from './terminal.ts';

const EXAMPLE = 'docs/examples/pytorch-ddp.yaml';

export interface TrainOptions {
  readonly keep?: boolean;
  readonly context?: string;
  readonly controlPlane?: boolean;
}

const OUTCOME_TEXT: Record<Outcome, string> = {
  Succeeded: 'succeeded',
  Failed: 'failed',
  Deleted: 'was deleted before it ended',
  Stuck: 'cannot go on, for the reason above',
  Created: 'has its objects, but did not run',
};

/** Runs the jobs in a manifest, and resolves to the exit code. */
export async function train(file: string | undefined, options: TrainOptions, run: Run): Promise<number> {
  const { keep = false, context, controlPlane = false } = options;
  // npm runs scripts in the workspace's root, and puts the folder where the user typed the command in INIT_CWD.
  const path =
    file === undefined
      ? fileURLToPath(new URL(`../../../${EXAMPLE}`, import.meta.url))
      : resolve(process.env.INIT_CWD ?? '.', file);
  const manifest = readManifest(path, file ?? EXAMPLE);
  const noContainers = context === undefined ? whyNoContainers(controlPlane) : undefined;
  if (noContainers) say(noContainers);

  await buildApps([...operatorsFor(manifest), 'kubectl-muster'], run.signal);
  const target =
    context === undefined
      ? await startLocal(manifest, noContainers ? 'control-plane' : 'node', run, { keep })
      : await useExisting(manifest, context, run);
  if (keep) say(`\n${howToUse(target)}`);

  say(`\nApplying ${file ?? EXAMPLE}`);
  const jobs = await submit(manifest, target);
  if (context !== undefined) run.defer(() => jobs.forEach((job) => say(howToRemove(job, context))));
  const waitsForever = keep || context !== undefined;
  const outcomes = await Promise.all(
    jobs.map((job) => follow(job, target, { waitsForever, signal: run.signal })),
  );

  await summarize(jobs, outcomes, target);
  if (noContainers) say(noContainers);
  if (keep) {
    say(`\n${howToUse(target)}`);
    if (!run.signal.aborted) await once(run.signal, 'abort');
  }
  if (outcomes.every((outcome) => outcome === 'Succeeded')) return ExitCode.succeeded;
  return outcomes.every((outcome) => outcome === 'Created') ? ExitCode.notRun : ExitCode.failed;
}

async function summarize(jobs: readonly Submitted[], outcomes: readonly Outcome[], target: TargetCluster) {
  const unfinished = jobs.filter((_, index) => outcomes[index] === 'Created' || outcomes[index] === 'Stuck');
  const selectors = unfinished.map(({ kind }) =>
    kind === TrainJob ? formatSelector(TRAINJOB_PODS) : LabelKey.jobName,
  );
  for (const selector of new Set(selectors)) {
    const made = await target.kubectl(['get', 'pods,services', '--all-namespaces', `--selector=${selector}`]);
    if (made) say(`\n${made.trimEnd()}`);
  }
  for (const { kind, job } of jobs.filter((_, index) => outcomes[index] === 'Failed')) {
    const { name, namespace = target.namespace } = job.metadata;
    const where = namespace === target.namespace ? [] : ['-n', namespace];
    say(`\n${await transcript(target, 'why', `${kind.singular}/${name}`, ...where)}`);
  }
  say();
  outcomes.forEach((outcome, index) =>
    say(`${jobs[index]?.kind.kind} ${jobs[index]?.job.metadata.name} ${OUTCOME_TEXT[outcome]}.`),
  );
}

function howToRemove({ kind, job: { metadata } }: Submitted, context: string): string {
  const command = `kubectl --context ${shellQuote(context)} -n ${metadata.namespace} delete ${kind.singular} ${metadata.name}`;
  return `The job is left in the cluster. To remove it: ${command}`;
}
