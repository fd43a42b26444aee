import { expect } from '@jest/globals';
import type { Drain } from '@muster/crd-schema';
import { Namespaces, StatefulSets } from '@muster/kube-client';
import { NAME, serverName, type ServiceOptions } from './manifests.fixture.ts';
import type { TestService } from './service.fixture.ts';
import { Image, SHUFFLE_NODE, type ShuffleTestEnv } from './env.fixture.ts';

/** One way in which a server gets removed. */
export interface Removal {
  readonly name: string;
  /** Ends the name of the test's namespace. */
  readonly id: string;
  /** The ordinal of the server that holds data. */
  readonly busy: number;
  readonly cause: Drain['cause'];
  /** The steps that the record is sure to show during its drain. */
  readonly steps: readonly Drain['step'][];
  /** False if the coordinators may be gone during the drain, so that none can be asked about the exclusion. */
  readonly isExcluded?: boolean;
  readonly options?: ServiceOptions;
  prepare?(env: ShuffleTestEnv): Promise<unknown>;
  /** Asks for the removal as a user would, and resolves when that command returns. */
  request(service: TestService): Promise<unknown>;
  /** Must pass at some time while the drain waits for the busy server. */
  expectWhileWaiting?(service: TestService): void;
  expectComplete(service: TestService): Promise<void>;
}

const STEPS = ['Identifying', 'Excluding', 'Emptying', 'Drained', 'Replacing', 'Readmitting'] as const;
const [KEPT, UPGRADED, RESTARTED] = [[Image.old], [Image.old, Image.new], [Image.old, Image.old]];

/** `images` has, for each ordinal, the image of every pod that it has had. */
async function expectPods(service: TestService, images: string[][], newest: boolean[]): Promise<void> {
  await service.waitUntilSettled();
  expect(service.images).toEqual(images);
  const ref = { namespace: service.namespace, name: `rss-shuffle-server-${NAME}` };
  const revision = (await service.env.client.get(StatefulSets, ref))?.status?.updateRevision;
  const revisions = newest.map(
    (_, ordinal) => service.server(ordinal).metadata.labels?.['controller-revision-hash'],
  );
  expect(revisions.map((each) => each === revision)).toEqual(newest);
}

async function expectGone(service: TestService): Promise<void> {
  await service.until('the resource and its pods to be gone', async () =>
    expect([await service.read(), ...service.pods]).toEqual([undefined]),
  );
  expect(service.images).toEqual([KEPT, KEPT]);
}

const upgrade = (id: string, upgradeStrategy: object) => ({
  id,
  cause: 'Upgrade' as const,
  steps: STEPS,
  request: (service: TestService) => service.sync({ image: Image.new, upgradeStrategy }),
});

export const fullUpgrade: Removal = {
  name: 'FullUpgrade replaces every server once, with the new image',
  ...upgrade('full-upgrade', { type: 'FullUpgrade' }),
  options: { coordinators: 2 },
  busy: 1,
  expectComplete: (service) => expectPods(service, [UPGRADED, UPGRADED], [true, true]),
};

const partitionUpgrade: Removal = {
  name: 'PartitionUpgrade leaves the servers below the partition alone',
  ...upgrade('partition', { type: 'PartitionUpgrade', partition: 1 }),
  busy: 1,
  expectComplete: (service) => expectPods(service, [KEPT, UPGRADED], [false, true]),
};

const specificUpgrade: Removal = {
  name: 'SpecificUpgrade replaces the named server, and not the highest ordinal',
  ...upgrade('specific', { type: 'SpecificUpgrade', specificNames: [serverName(0)] }),
  busy: 0,
  expectComplete: (service) => expectPods(service, [UPGRADED, KEPT], [true, false]),
};

const fullRestart: Removal = {
  name: 'FullRestart replaces every server once, at the revision that it had',
  ...upgrade('full-restart', { type: 'FullRestart' }),
  busy: 1,
  expectComplete: (service) => expectPods(service, [RESTARTED, RESTARTED], [false, false]),
};

const scaleIn: Removal = {
  name: 'a scale-in removes only the surplus server',
  id: 'scale-in',
  busy: 1,
  cause: 'ScaleIn',
  steps: STEPS,
  request: (service) => service.sync({ replicas: 1 }),
  expectComplete: (service) => expectPods(service, [KEPT, KEPT], [true]),
};

export const podDeletion: Removal = {
  name: 'kubectl delete pod is refused, and the server is replaced once it is empty',
  id: 'delete-pod',
  busy: 0,
  cause: 'Request',
  steps: STEPS,
  request: (service) =>
    expect(service.kubectl('delete', 'pod', serverName(0))).rejects.toThrow(/may hold data/),
  expectComplete: (service) => expectPods(service, [RESTARTED, KEPT], [true, true]),
};

/** `kubectl drain` evicts every pod of a Node, so this test has a Node to itself. */
const DRAINED_NODE = 'node3';

const nodeDrain: Removal = {
  name: 'kubectl drain moves the coordinator and each server to another Node, and evicts no replacement',
  id: 'node-drain',
  options: { nodeSelector: { movable: 'true' } },
  busy: 1,
  cause: 'Eviction',
  steps: STEPS,
  // The coordinator is evicted too, so at any moment there may be none to ask.
  isExcluded: false,
  async prepare({ node }) {
    await node.addNode(DRAINED_NODE);
    await node.kubectl(['label', 'node', DRAINED_NODE, 'movable=true']);
  },
  async request(service) {
    expect(service.pods.map(({ spec }) => spec?.nodeName)).toEqual(Array(3).fill(DRAINED_NODE));
    await service.kubectl('label', 'node', SHUFFLE_NODE, 'movable=true');
    expect(await service.kubectl('drain', DRAINED_NODE)).toContain(`node/${DRAINED_NODE} drained`);
  },
  async expectComplete(service) {
    await expectPods(service, [RESTARTED, RESTARTED], [true, true]);
    expect(service.pods.map(({ spec }) => spec?.nodeName)).toEqual(Array(3).fill(SHUFFLE_NODE));
  },
};

const teardown = { busy: 0, cause: 'Teardown', expectComplete: expectGone } as const;

/** Kubernetes removes the coordinators at once, despite the finalizer. */
const teardownWithoutCoordinators = {
  ...teardown,
  steps: ['Emptying', 'Drained'],
  isExcluded: false,
  expectWhileWaiting: ({ coordinators }: TestService) => expect(coordinators).toEqual([]),
} as const;

const backgroundDeletion: Removal = {
  name: 'deleting the resource keeps the coordinator until the last server has gone',
  ...teardown,
  id: 'background',
  steps: ['Identifying', 'Excluding', 'Emptying', 'Drained'],
  request: (service) => service.kubectl('delete', 'rss', NAME),
};

const foregroundDeletion: Removal = {
  name: 'deleting the resource in the foreground completes without its coordinator',
  ...teardownWithoutCoordinators,
  id: 'foreground',
  request: (service) => service.kubectl('delete', 'rss', NAME, '--cascade=foreground'),
};

const namespaceDeletion: Removal = {
  name: 'deleting the namespace completes without the coordinator',
  ...teardownWithoutCoordinators,
  id: 'whole-namespace',
  request: (service) => service.kubectl('delete', 'namespace', service.namespace, '--wait=false'),
  async expectComplete(service) {
    await expectGone(service);
    const ref = { name: service.namespace };
    await service.until('the namespace to be gone', async () =>
      expect(await service.env.client.get(Namespaces, ref)).toBeUndefined(),
    );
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
