import { expect } from '@jest/globals';
import type { Drain } from '@muster/crd-schema';
import { Namespaces, StatefulSets } from '@muster/kube-client';
import { NAME, serverName, type Shape } from './manifests.fixture.ts';
import { FIRST_NODE, SECOND_NODE } from './second-node.fixture.ts';
import type { Service } from './service.fixture.ts';
import { Image, type Stage } from './stage.fixture.ts';

/** One way in which a server comes to be removed. */
export interface Removal {
  readonly name: string;
  readonly namespace: string;
  /** The ordinal of the server that holds data. */
  readonly busy: number;
  readonly cause: Drain['cause'];
  /** The steps that its drain is sure to be recorded in. */
  readonly steps: readonly Drain['step'][];
  /** False where the coordinators do not outlast the start. */
  readonly isExcluded?: boolean;
  readonly shape?: Shape;
  prepare?(stage: Stage): Promise<unknown>;
  /** Resolves when the person who asked would get their prompt back. */
  ask(service: Service): Promise<unknown>;
  /** Holds at some point while the busy server is still waited for. */
  meanwhile?(service: Service): void;
  isComplete(service: Service): Promise<void>;
}

const STEPS = ['Identifying', 'Excluding', 'Emptying', 'Drained', 'Replacing', 'Readmitting'] as const;
const [KEPT, UPGRADED, RESTARTED] = [[Image.old], [Image.old, Image.new], [Image.old, Image.old]];

/** `images` has, for each ordinal, the image of every pod that it has had. */
async function endsWith(service: Service, images: string[][], newest: boolean[]): Promise<void> {
  await service.settles();
  expect(service.images).toEqual(images);
  const ref = { namespace: service.namespace, name: `rss-shuffle-server-${NAME}` };
  const revision = (await service.stage.client.get(StatefulSets, ref))?.status?.updateRevision;
  const revisions = newest.map(
    (_, ordinal) => service.server(ordinal).metadata.labels?.['controller-revision-hash'],
  );
  expect(revisions.map((each) => each === revision)).toEqual(newest);
}

async function isGone(service: Service): Promise<void> {
  await service.until(async () => expect([await service.read(), ...service.pods]).toEqual([undefined]));
  expect(service.images).toEqual([KEPT, KEPT]);
}

const upgrade = (namespace: string, upgradeStrategy: object) => ({
  namespace,
  cause: 'Upgrade' as const,
  steps: STEPS,
  ask: (service: Service) => service.sync({ image: Image.new, upgradeStrategy }),
});

export const fullUpgrade: Removal = {
  name: 'FullUpgrade replaces every server once, with the new image',
  ...upgrade('full-upgrade', { type: 'FullUpgrade' }),
  shape: { coordinators: 2 },
  busy: 1,
  isComplete: (service) => endsWith(service, [UPGRADED, UPGRADED], [true, true]),
};

const partitionUpgrade: Removal = {
  name: 'PartitionUpgrade leaves the servers below the partition alone',
  ...upgrade('partition', { type: 'PartitionUpgrade', partition: 1 }),
  busy: 1,
  isComplete: (service) => endsWith(service, [KEPT, UPGRADED], [false, true]),
};

const specificUpgrade: Removal = {
  name: 'SpecificUpgrade replaces the named server, and not the highest ordinal',
  ...upgrade('specific', { type: 'SpecificUpgrade', specificNames: [serverName(0)] }),
  busy: 0,
  isComplete: (service) => endsWith(service, [UPGRADED, KEPT], [true, false]),
};

const fullRestart: Removal = {
  name: 'FullRestart replaces every server once, at the revision that it had',
  ...upgrade('full-restart', { type: 'FullRestart' }),
  busy: 1,
  isComplete: (service) => endsWith(service, [RESTARTED, RESTARTED], [false, false]),
};

const scaleIn: Removal = {
  name: 'a scale-in removes only the surplus server',
  namespace: 'scale-in',
  busy: 1,
  cause: 'ScaleIn',
  steps: STEPS,
  ask: (service) => service.sync({ replicas: 1 }),
  isComplete: (service) => endsWith(service, [KEPT, KEPT], [true]),
};

export const podDeletion: Removal = {
  name: 'kubectl delete pod is refused, and the server is replaced once it is empty',
  namespace: 'delete-pod',
  busy: 0,
  cause: 'Request',
  steps: STEPS,
  ask: (service) => expect(service.kubectl('delete', 'pod', serverName(0))).rejects.toThrow(/may hold data/),
  isComplete: (service) => endsWith(service, [RESTARTED, KEPT], [true, true]),
};

const nodeDrain: Removal = {
  name: 'kubectl drain moves the coordinator and each server to another Node, and evicts no replacement',
  namespace: 'node-drain',
  shape: { nodeSelector: { movable: 'true' } },
  busy: 1,
  cause: 'Eviction',
  steps: STEPS,
  // The coordinator is evicted too, so at any moment there may be none to ask.
  isExcluded: false,
  prepare: ({ node }) => node.kubectl(['label', 'node', FIRST_NODE, 'movable=true']),
  async ask(service) {
    expect(service.pods.map(({ spec }) => spec?.nodeName)).toEqual(Array(3).fill(FIRST_NODE));
    await service.kubectl('label', 'node', SECOND_NODE, 'movable=true');
    expect(await service.kubectl('drain', FIRST_NODE)).toContain(`node/${FIRST_NODE} drained`);
  },
  async isComplete(service) {
    await endsWith(service, [RESTARTED, RESTARTED], [true, true]);
    expect(service.pods.map(({ spec }) => spec?.nodeName)).toEqual(Array(3).fill(SECOND_NODE));
  },
};

const teardown = { busy: 0, cause: 'Teardown', isComplete: isGone } as const;

/** Kubernetes removes the coordinators at once, despite the finalizer. */
const bareTeardown = {
  ...teardown,
  steps: ['Emptying', 'Drained'],
  isExcluded: false,
  meanwhile: ({ coordinators }: Service) => expect(coordinators).toEqual([]),
} as const;

const backgroundDeletion: Removal = {
  name: 'deleting the resource keeps the coordinator until the last server has gone',
  ...teardown,
  namespace: 'background',
  steps: ['Identifying', 'Excluding', 'Emptying', 'Drained'],
  ask: (service) => service.kubectl('delete', 'rss', NAME),
};

const foregroundDeletion: Removal = {
  name: 'deleting the resource in the foreground completes without its coordinator',
  ...bareTeardown,
  namespace: 'foreground',
  ask: (service) => service.kubectl('delete', 'rss', NAME, '--cascade=foreground'),
};

const namespaceDeletion: Removal = {
  name: 'deleting the namespace completes without the coordinator',
  ...bareTeardown,
  namespace: 'whole-namespace',
  ask: (service) => service.kubectl('delete', 'namespace', service.namespace, '--wait=false'),
  async isComplete(service) {
    await isGone(service);
    const ref = { name: service.namespace };
    await service.until(async () => expect(await service.stage.client.get(Namespaces, ref)).toBeUndefined());
  },
};

/** The slowest first, as only a few run at once. */
export const REMOVALS: readonly Removal[] = [
  nodeDrain,
  namespaceDeletion,
  fullUpgrade,
  fullRestart,
  partitionUpgrade,
  specificUpgrade,
  scaleIn,
  podDeletion,
  foregroundDeletion,
  backgroundDeletion,
];
