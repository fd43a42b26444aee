import type { ShuffleService } from '@muster/crd-schema';
import {
  ConfigMaps,
  defineResource,
  Deployments,
  HorizontalPodAutoscalers,
  type KubeClient,
  type KubeObject,
  type Resource,
  ServiceAccounts,
  Services,
  StatefulSets,
} from '@muster/kube-client';
import type { Snapshot } from '../compare/diff.fixture.ts';
import { normalize } from '../compare/normalize.fixture.ts';
import type { Case } from './cases.fixture.ts';

export const ShuffleServices = defineResource<ShuffleService>(
  'uniffle.apache.org/v1alpha1',
  'RemoteShuffleService',
  'remoteshuffleservices',
);

const KINDS: readonly Resource[] = [
  ShuffleServices,
  ConfigMaps,
  ServiceAccounts,
  Services,
  HorizontalPodAutoscalers,
  Deployments,
  StatefulSets,
  defineResource('policy/v1', 'PodDisruptionBudget', 'poddisruptionbudgets'),
];

const QUORUM_AND_PATHS = {
  'coordinator.conf': ['rss.coordinator.exclude.nodes.file.path'],
  'server.conf': ['rss.coordinator.quorum', 'rss.storage.basePath'],
};
export type ConfFile = keyof typeof QUORUM_AND_PATHS;

/** The keys that both operators set in this file. */
export const forcedKeys = (file: ConfFile) => [
  'rss.rpc.server.port',
  'rss.jetty.http.port',
  ...QUORUM_AND_PATHS[file],
];

/** Enough of the format for these cases, and independent of Muster's parser. */
export const entryOf = (line: string) => /^([^#\s=]+)[ =]*(.*)$/.exec(line)?.slice(1) ?? [];

export function forcedIn(file: ConfFile, text = ''): Record<string, string> {
  const unescaped = text.replace(/\\u(\w{4})/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  const entries = unescaped.split('\n').map(entryOf);
  return Object.fromEntries(entries.filter(([key = '']) => forcedKeys(file).includes(key)));
}

/** By case: the objects in its namespace without their status, and under `Settings/` the forced keys of each file. */
export async function snapshots(
  client: KubeClient,
  cases: readonly Case[],
): Promise<Record<string, Snapshot>> {
  const lists = await Promise.all(KINDS.map((each) => client.list(each, {})));
  const snapshotOf = ({ id, spec }: Case): Snapshot => {
    const local = lists.map((objects) => objects.filter(({ metadata }) => metadata.namespace === id));
    const aliases = { [local[0]?.[0]?.metadata.uid ?? 'no service']: 'UID' };
    const snapshot: Record<string, unknown> = {};
    for (const [index, objects] of local.entries()) {
      for (const object of objects) {
        const { status, ...copy } = normalize<Child>(object, aliases);
        if (copy.spec?.type === 'NodePort')
          Object.assign(copy.spec, { clusterIP: 'chosen', clusterIPs: ['chosen'] });
        snapshot[`${KINDS[index]?.kind}/${object.metadata.name}`] = copy;
      }
    }
    const { data } = snapshot[`ConfigMap/${spec.configMapName}`] as { data: Record<string, string> };
    for (const file of ['coordinator.conf', 'server.conf'] as const)
      snapshot[`Settings/${file}`] = forcedIn(file, data[file]);
    return snapshot;
  };
  return Object.fromEntries(cases.map((each) => [each.id, snapshotOf(each)]));
}

interface Child extends KubeObject {
  readonly spec?: { readonly type?: string };
  readonly status?: unknown;
}
