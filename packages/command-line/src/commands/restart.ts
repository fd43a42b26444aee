import { randomUUID } from 'node:crypto';
import { timestamp } from '@muster/controller-runtime';
import { MANAGED_BY_MULTIKUEUE, TrainingAnnotation, trainingRecord } from '@muster/crd-schema';
import { isTerminating } from '@muster/labels';
import type { Command } from 'commander';
import { patchObject } from '../cluster/patch.ts';
import { findJob } from '../cluster/find.ts';
import { currentReplicas, podsOf, replicasIfAllowed } from '../cluster/pods.ts';
import { argumentsOf, type JobWorkload, labelOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError } from '../exit.ts';
import { examples, NAME_ARGUMENT } from '../options.ts';
import { settingsOf } from '../report/job-settings.ts';
import { recordOf, warnOfNewerRecord } from '../report/record.ts';
import { outcomeOf } from '../report/state.ts';
import { styled } from '../terminal/line.ts';

const { restartRequested } = TrainingAnnotation;

export function addRestartCommand(program: Command, context: Context): void {
  program
    .command('restart')
    .description("start all of a job's replicas again, without counting against backoffLimit")
    .argument(...NAME_ARGUMENT)
    .addHelpText(
      'after',
      examples(
        ['restart mnist', 'Start a job that hangs again'],
        ['restart mnist && kubectl muster wait mnist --for running', 'Wait until the next attempt runs'],
      ),
    )
    .action(async (words: string[]) => {
      const job = await findJob(context, words);
      const { metadata } = job.object;
      const refusal = whyNotRestartable(job);
      if (refusal) throw new CommandError(`cannot restart ${labelOf(job)}: ${refusal}`);
      const earlier = metadata.annotations?.[restartRequested];
      const { record, damage } = recordOf(trainingRecord, job);
      warnOfNewerRecord(context.output, job);
      // Only a record that can be read shows whether the earlier request was served.
      if (earlier && !damage && earlier !== record.served) {
        context.output.warn('an earlier request has not been answered yet; is the operator running?');
      }
      const note = await inPlaceNote(context, job);
      const token = `${timestamp(context.now())}-${randomUUID().slice(0, 8)}`;
      await patchObject(context, job.kind, metadata, { annotations: { [restartRequested]: token } });
      context.output.print([`${labelOf(job)} restart requested`]);
      if (note) context.output.note(styled('dim', note));
    });
}

/** What a user who expects new pods should know. It is not said of pods that have no wrapper, since those are replaced. */
async function inPlaceNote(context: Context, job: JobWorkload): Promise<string | undefined> {
  const { restartStrategy, checkpointSignal } = settingsOf(job).policy;
  if (restartStrategy !== 'in-place') return undefined;
  const replicas = currentReplicas(job, (await replicasIfAllowed(context, podsOf(job))) ?? []);
  if (!replicas.some(({ containers }) => containers.some(({ instruction }) => instruction))) return undefined;
  const note = `It restarts in place: its processes get ${checkpointSignal ?? 'SIGTERM'} and start again in the same pods.`;
  return job.trainJob ? note : `${note} If you have edited its spec, it gets new pods instead.`;
}

function whyNotRestartable(job: JobWorkload): string | undefined {
  const { suspend, managedBy } = (job.trainJob ? job.trainJob.object.spec : job.object.spec?.runPolicy) ?? {};
  const outcome = outcomeOf(job);
  if (outcome)
    return `it has ${outcome.toLowerCase()}, which is final; run 'kubectl muster rerun ${argumentsOf(job)}'`;
  if (isTerminating(job.object)) return 'it is being deleted';
  if (suspend) return `it is suspended; run 'kubectl muster resume ${argumentsOf(job)}'`;
  return managedBy === MANAGED_BY_MULTIKUEUE ? 'MultiKueue runs it in another cluster' : undefined;
}
