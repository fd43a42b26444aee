import {
  describeDrainWait,
  RemoteShuffleService,
  ServerAnnotation,
  shuffleServiceOf,
} from '@muster/crd-schema';
import { shuffleProgressOf } from '@muster/diagnosis';
import { Pods, type StoredMeta } from '@muster/kube-client';
import type { Command } from 'commander';
import { patchObject } from '../cluster/patch.ts';
import { didYouMean, nearNames } from '../cluster/find.ts';
import { Watches } from '../cluster/watches.ts';
import { ALL_PODS, listReplicas } from '../cluster/pods.ts';
import { waitUntil } from '../cluster/wait-until.ts';
import type { ShuffleWorkload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { examples, timeoutOption } from '../options.ts';
import { warnOfNewerRecord } from '../report/record.ts';
import { stepOf } from '../report/shuffle.ts';

const EXAMPLES = examples(
  ['drain rss-shuffle-server-shuffle-2', 'Replace a server once it holds no data'],
  ['drain rss-shuffle-server-shuffle-2 --wait --timeout 2h', 'Also wait until that is done'],
);

export function addDrainCommand(program: Command, context: Context): void {
  program
    .command('drain')
    .description('let a shuffle server finish its work, then replace it')
    .argument('<pod>', "the server's pod")
    .option('--wait', 'wait until the drain is over')
    .addOption(timeoutOption().implies({ wait: true }))
    .addHelpText('after', EXAMPLES)
    .action(async (word: string, options: { wait?: boolean; timeout?: number }) => {
      const { client, namespace, output } = context;
      const name = word.replace(/^(pods?|po)\//i, '');
      const pod = await client.get(Pods, { namespace, name });
      if (!pod) throw await noSuchPod(context, name);
      const serviceName = shuffleServiceOf(pod);
      if (!serviceName)
        throw new CommandError(`pod/${name} is not a shuffle server, so it cannot be drained`);
      const object = await client.get(RemoteShuffleService, { namespace, name: serviceName });
      if (!object)
        throw new CommandError(
          `nothing would drain pod/${name}: its RemoteShuffleService ${serviceName} is gone`,
        );

      const service: ShuffleWorkload = { type: 'shuffle', kind: RemoteShuffleService, object };
      warnOfNewerRecord(output, service);
      const isRequested = pod.metadata.annotations?.[ServerAnnotation.drain] === 'true';
      if (!isRequested)
        await patchObject(context, Pods, pod.metadata, { annotations: { [ServerAnnotation.drain]: 'true' } });
      output.print([`pod/${name} drain ${isRequested ? 'already ' : ''}requested`]);
      if (!options.wait) return;
      await awaitDrain(context, pod.metadata, service, options.timeout);
    });
}

async function noSuchPod(context: Context, name: string): Promise<CommandError> {
  const { namespace } = context;
  const servers = await listReplicas(context, { namespace, labelSelector: ALL_PODS.shuffle }).catch(() => []);
  const names = servers.map(({ metadata }) => metadata.name);
  const hint = didYouMean(nearNames(name, names));
  return new CommandError(`no pod named '${name}' in namespace ${namespace}${hint}`, ExitCode.notFound);
}

function awaitDrain(
  context: Context,
  { name, namespace, uid }: StoredMeta,
  first: ShuffleWorkload,
  timeoutMs: number | undefined,
): Promise<void> {
  const watches = new Watches(context);
  const service = watches.workload(first);
  const pods = watches.replicas({ namespace, fieldSelector: `metadata.name=${name}` });
  return waitUntil(context, watches, timeoutMs, () => {
    const current = service();
    const drain = current && shuffleProgressOf(current.object).drains.find(({ pod }) => pod === name);
    const isGone = watches.isSynced && pods.get(namespace, name)?.metadata.uid !== uid;
    if (isGone && !drain) return { done: `pod/${name} drained` };
    if (!current)
      throw new CommandError(`the RemoteShuffleService of pod/${name} was deleted`, ExitCode.notFound);
    if (!drain) return { progress: 'the drain has not begun' };
    const { waitingFor } = drain;
    const wait = waitingFor ? `, waiting for ${describeDrainWait({ ...drain, waitingFor })}` : '';
    return { progress: stepOf(drain) + wait };
  });
}
