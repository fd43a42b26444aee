import { SHUFFLE_FINALIZER } from '@muster/crd-schema';
import { hasStatus } from '@muster/kube-client';
import { isTerminating } from '@muster/labels';
import type { Command } from 'commander';
import { isNotFound, lookUpWorkload, notFound } from '../cluster/find.ts';
import { parseRefs } from '../cluster/refs.ts';
import { waitUntil } from '../cluster/wait-until.ts';
import { Watches } from '../cluster/watches.ts';
import { labelOf, type ShuffleWorkload, type Workload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { examples, timeoutOption } from '../options.ts';
import { reportShuffle } from '../report/shuffle.ts';
import { plural, someOf } from '../terminal/text.ts';

const EXAMPLES = examples(
  ['delete mnist mnist-rerun-1', 'Delete two jobs, with their pods and logs'],
  ['delete mnist --ignore-not-found', 'Succeed even if it is already gone'],
  ['delete rss/shuffle --wait=false', 'Start to drain and delete a shuffle service'],
);

interface DeleteFlags {
  readonly wait: boolean;
  readonly ignoreNotFound?: boolean;
  readonly timeout?: number;
}

export function addDeleteCommand(program: Command, context: Context): void {
  program
    .command('delete')
    .description('delete jobs, or drain and delete a shuffle service')
    .argument('<names...>', 'NAME, KIND/NAME or KIND NAME')
    .option('--wait', 'wait until they are gone', true)
    .option('--no-wait', 'the same as --wait=false')
    .option('--ignore-not-found', 'take a name that is not found for a success')
    .addOption(timeoutOption())
    .addHelpText('after', EXAMPLES)
    .action(async (words: string[], flags: DeleteFlags) => {
      const remaining: Workload[] = [];
      // All names are resolved first, so that nothing is deleted if one of them is refused.
      for (const workload of await findAll(context, words, flags)) {
        const isGone = await requestDeletion(context, workload);
        if (isGone) context.output.print([`${labelOf(workload)} deleted`]);
        else if (flags.wait) remaining.push(workload);
        else context.output.print([`${labelOf(workload)} is being deleted`]);
      }
      if (remaining.length > 0) await waitUntilGone(context, remaining, flags.timeout);
    });
}

/** As in kubectl, a name that is not found is an error, but the others are still deleted. */
async function findAll(context: Context, words: readonly string[], flags: DeleteFlags): Promise<Workload[]> {
  const found = new Map<string, Workload>();
  for (const ref of parseRefs(words)) {
    const { kind, name } = ref;
    if (!name) throw new CommandError(`'${words.join(' ')}' names no object; give a NAME or KIND/NAME`);
    const workload = await lookUpWorkload(context, { ...ref, name });
    if (workload) {
      if (workload.type === 'shuffle') checkShuffleService(workload, kind !== undefined);
      found.set(workload.object.metadata.uid, workload);
      continue;
    }
    const error = await notFound(context, ref, context.namespace);
    if (!isNotFound(error)) throw error;
    if (flags.ignoreNotFound) continue;
    context.output.error(error.message);
    context.exitCode = ExitCode.notFound;
  }
  return [...found.values()];
}

/** Other people's applications keep data on a shuffle service, and its deletion cannot be called off. */
function checkShuffleService(service: ShuffleWorkload, isKindGiven: boolean): void {
  const { metadata, status } = service.object;
  if (!isKindGiven) {
    throw new CommandError(
      `'${metadata.name}' is a shuffle service, which other applications may use; to delete it, write rss/${metadata.name}`,
    );
  }
  if (status?.phase && !isTerminating(service.object) && !metadata.finalizers?.includes(SHUFFLE_FINALIZER)) {
    throw new CommandError(
      `${labelOf(service)} lacks the finalizer ${SHUFFLE_FINALIZER}, so its shuffle servers would not be drained; check that the operator runs, or use kubectl delete`,
    );
  }
}

/** Resolves to whether the object is gone already. One with a finalizer stays until that is removed. */
async function requestDeletion({ client }: Context, workload: Workload): Promise<boolean> {
  const { kind, object } = workload;
  const { name, namespace, uid } = object.metadata;
  try {
    // Foreground deletion would remove a shuffle service's coordinators, which its drains need.
    await client.delete(kind, { name, namespace }, { uid, propagationPolicy: 'Background' });
  } catch (error) {
    if (hasStatus(error, 409))
      throw new CommandError(`${labelOf(workload)} has just been created again, so it was not deleted`);
    if (!hasStatus(error, 403) || !error.message.includes('cannot delete')) throw error;
    throw new CommandError(`you may not delete ${kind.plural} in namespace ${namespace}`);
  }
  return (await client.get(kind, { name, namespace }))?.metadata.uid !== uid;
}

async function waitUntilGone(
  context: Context,
  workloads: readonly Workload[],
  timeoutMs: number | undefined,
): Promise<void> {
  const watches = new Watches(context);
  const latest = workloads.map((workload) => watches.workload(workload));
  await waitUntil(context, watches, timeoutMs, () => {
    const left = latest.flatMap((current) => current() ?? []);
    return left.length > 0
      ? { progress: left.map(deletionProgress).join('; ') }
      : { done: workloads.map((workload) => `${labelOf(workload)} deleted`).join('\n') };
  });
}

function deletionProgress(workload: Workload): string {
  const { finalizers = [] } = workload.object.metadata;
  const drains = workload.type === 'shuffle' ? reportShuffle(workload, undefined).drains : [];
  const waitingFor = drains.find((drain) => drain.waitingFor)?.waitingFor;
  const detail =
    drains.length > 0
      ? `, draining ${plural(drains.length, 'shuffle server')}${waitingFor ? ` and waiting for ${waitingFor}` : ''}`
      : finalizers.length > 0
        ? `, held by the finalizer ${someOf(finalizers, 3)}`
        : '';
  return `${labelOf(workload)} is still being deleted${detail}`;
}
