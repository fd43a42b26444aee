import { trainingRecord } from '@muster/crd-schema';
import type { Unreadable } from '@muster/diagnosis';
import { hasStatus, Nodes, Pods, type Selection, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { hasEnded } from '@muster/labels';
import { didYouMean, nearNames } from '../cluster/find.ts';
import { scopeOf } from '../cluster/list-workloads.ts';
import { allPodsLike, belongsTo, listPods, ownerKeys, podsOf } from '../cluster/pods.ts';
import { replicaOf } from '../cluster/replica.ts';
import type { Workload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { listFleetWithRuntimes } from '../fleet/read-fleet.ts';
import { recordOf } from '../report/record.ts';
import type { DrainEffect } from './drain-effect.ts';
import { nameOf, titleOf } from '../report/workload-name.ts';
import { jobDrainEffect } from './job-drain.ts';
import { type NodeReport, type NodeState, nodeStateOf, placedPodOf, rankNodes } from './ranking.ts';
import { shuffleDrainEffect } from './shuffle-drain.ts';

/** What `nodes -o json` prints. */
export interface NodesReport {
  /** The one namespace whose jobs were read, if not all were. */
  readonly namespace: string | undefined;
  readonly nodes: readonly NodeReport[];
  readonly unseen: readonly Unreadable[];
}

/** What `nodes NODE -o json` prints. */
export interface NodeDetail extends NodeReport, Omit<NodesReport, 'nodes'> {
  /** Absent if pods may not be listed. */
  readonly drain: readonly DrainEffect[] | undefined;
  /** The pods there that have not ended, and belong to no job or shuffle service that was read. */
  readonly otherPods: number | undefined;
}

export async function readNodes(context: Context, asked: string | undefined): Promise<NodesReport> {
  const { workloads, namespace, unseen, ifAllowed } = await readWorkloads(context, asked);
  const selectors = [...new Set(workloads.map(allPodsLike))];
  const [pods, states] = await Promise.all([
    ifAllowed('what runs on the nodes', `list pods ${scopeOf(namespace)}`, async () => {
      const lists = selectors.map((labelSelector) =>
        listPods(context, { namespace, labelSelector }, placedPodOf),
      );
      return (await Promise.all(lists)).flat();
    }),
    ifAllowed("the nodes' status", 'list nodes', async () => {
      const states = new Map<string, NodeState>();
      for await (const { items } of context.client.pages(Nodes, {}))
        for (const node of items) states.set(node.metadata.name, nodeStateOf(node));
      return states;
    }),
  ]);
  return { namespace, nodes: rankNodes({ workloads, pods, states }), unseen };
}

export async function readNode(
  context: Context,
  asked: string | undefined,
  name: string,
): Promise<NodeDetail> {
  // Other characters would change the meaning of a field selector, and no Node's name has them.
  if (!/^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/.test(name))
    throw new CommandError(
      `'${name}' is not the name of a node, which has only lower-case letters, digits, - and .`,
    );
  const { workloads, namespace, unseen, ifAllowed } = await readWorkloads(context, asked);
  const [pods, states] = await Promise.all([
    ifAllowed('what a drain would do', `list pods ${scopeOf(namespace)}`, () =>
      context.client.list(Pods, { namespace, fieldSelector: `spec.nodeName=${name}` }),
    ),
    ifAllowed("the node's status, or whether it exists", 'get nodes', async () => {
      const node = await context.client.get(Nodes, { name });
      return new Map(node ? [[name, nodeStateOf(node)]] : []);
    }),
  ]);
  const ranked = rankNodes({ workloads, pods: pods?.map(placedPodOf), states }, [name]);
  const report = ranked.find((each) => each.name === name);
  if (!report || (report.status === 'Gone' && report.incidents.length === 0 && !pods?.length))
    throw await noSuchNode(context, name);
  const owners = new Set(workloads.flatMap(ownerKeys));
  return {
    ...report,
    drain: pods && (await drainEffects(context, workloads, pods, name)),
    otherPods: pods?.filter((pod) => !hasEnded(pod) && !owners.has(replicaOf(pod).owner)).length,
    namespace,
    unseen,
  };
}

/** `ifAllowed` makes a further read. If that is forbidden, it adds to `unseen` and gives `undefined`. */
async function readWorkloads(context: Context, asked: Selection['namespace']) {
  const {
    workloads,
    namespace,
    unseen: unlisted,
  } = await listFleetWithRuntimes(context, { namespace: asked });
  const damaged = workloads.flatMap((each) => {
    const why = each.type === 'job' && recordOf(trainingRecord, each).damage;
    return why ? [{ what: `the failures of ${titleOf(nameOf(each))}`, why }] : [];
  });
  const unseen = [...unlisted, ...damaged];
  const ifAllowed = <T>(what: string, permission: string, read: () => Promise<T>): Promise<T | undefined> =>
    read().catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      return void unseen.push({ what, why: `you may not ${permission}` });
    });
  return { workloads, namespace, unseen, ifAllowed };
}

async function drainEffects(
  context: Context,
  workloads: readonly Workload[],
  onNode: readonly Stored<Pod>[],
  node: string,
): Promise<DrainEffect[]> {
  const ownedBy = (workload: Workload, pods: readonly Stored<Pod>[]): Stored<Pod>[] =>
    pods.filter((pod) => belongsTo(workload, replicaOf(pod)));
  const owners = new Set(onNode.map((pod) => replicaOf(pod).owner));
  const effects = await Promise.all(
    workloads
      .filter((workload) => ownerKeys(workload).some((key) => owners.has(key)))
      .map(async (workload) => {
        if (workload.type === 'shuffle')
          return shuffleDrainEffect(workload, ownedBy(workload, onNode), node, context.clock);
        const pods = await context.client.list(Pods, podsOf(workload));
        return jobDrainEffect(workload, ownedBy(workload, pods), node, context.now());
      }),
  );
  return effects.sort((a, b) => (titleOf(a) < titleOf(b) ? -1 : 1));
}

async function noSuchNode(context: Context, name: string): Promise<CommandError> {
  const nodes = await context.client.list(Nodes).catch(() => []);
  const near = nearNames(
    name,
    nodes.map(({ metadata }) => metadata.name),
  );
  return new CommandError(`no node named '${name}'${didYouMean(near)}`, ExitCode.notFound);
}
