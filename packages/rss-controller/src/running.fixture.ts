import { describeWrite } from '@muster/controller-runtime/sandbox';
import { RemoteShuffleService, SHUFFLE_FINALIZER } from '@muster/crd-schema';
import { type Cluster, settled, shuffleOf } from './objects/cluster.fixture.ts';

export const SET = 'rss-shuffle-server-demo';
const { apiVersion, kind } = RemoteShuffleService;

/** A running RemoteShuffleService with two shuffle servers at revision `old`, whose StatefulSet has `new` as its newest. */
export function running(shuffleServer: object, recorded: object = {}): Cluster {
  const shuffle = shuffleOf({ shuffleServer: { replicas: 2, ...shuffleServer } });
  const cluster = settled(shuffle);
  const record = JSON.stringify({ version: 1, uid: shuffle.uid, revision: 1, ...recorded });
  cluster.put({
    apiVersion,
    kind,
    metadata: {
      name: shuffle.name,
      uid: shuffle.uid,
      finalizers: [SHUFFLE_FINALIZER],
      annotations: { 'muster/record': record },
    },
    spec: shuffle.spec,
    status: { phase: 'Running' },
  });
  for (const ordinal of [0, 1]) putServer(cluster, ordinal);
  catchUp(cluster);
  return cluster;
}

export function putServer(cluster: Cluster, ordinal: number, annotations = {}): void {
  cluster.put({
    kind: 'Pod',
    metadata: {
      name: `${SET}-${ordinal}`,
      uid: `uid-${ordinal}`,
      labels: { 'uniffle.apache.org/shuffle-server': 'true', 'controller-revision-hash': 'old' },
      annotations: { 'uniffle.apache.org/rss-name': 'demo', ...annotations },
    },
    status: { phase: 'Running', podIP: `10.0.0.${ordinal}` },
  });
}

/** What the StatefulSet controller reports once it has seen the last write. */
export function catchUp(cluster: Cluster): void {
  cluster.edit('StatefulSet', SET, (set) => {
    set.status = {
      observedGeneration: set.metadata.generation,
      currentRevision: 'old',
      updateRevision: 'new',
    };
  });
}

/** Reconciles once, and returns the writes to objects other than the RemoteShuffleService. */
export function reconcile({ sandbox }: Cluster): string[] {
  return sandbox
    .reconcile('demo')
    .filter((write) => write.kind !== kind)
    .map(describeWrite);
}

export function recordOf(cluster: Cluster) {
  return JSON.parse(cluster.get(kind, 'demo').metadata.annotations?.['muster/record'] ?? '');
}
