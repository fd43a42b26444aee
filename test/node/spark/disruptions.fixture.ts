import { expect } from '@jest/globals';
import { type Drain, shuffleServiceOf } from '@muster/crd-schema';
import { SHUFFLE_NODE } from '../shuffle/env.fixture.ts';
import type { TestService } from '../shuffle/service.fixture.ts';
import { IMAGES, nodeLabelOf } from './example-service.fixture.ts';

/** Something that removes shuffle servers. */
export interface Disruption {
  readonly name: string;
  readonly cause: Drain['cause'];
  /** How many shuffle servers it removes. */
  readonly removes: number;
  /** The operator gets SIGKILL while the drain waits, and is down while the next application starts. */
  readonly killsOperator?: boolean;
  /** Asks for it as a user would, and resolves when that command returns. */
  request(service: TestService): Promise<unknown>;
  expectComplete(service: TestService): void;
}

const fullUpgrade: Disruption = {
  name: 'FullUpgrade',
  cause: 'Upgrade',
  removes: 2,
  request: (service) => service.sync({ image: IMAGES[1] }),
  expectComplete: (service) => expect(service.images).toEqual([IMAGES, IMAGES]),
};

/** It evicts the coordinator too, so the shuffle servers and the running applications have to find its replacement. */
const nodeDrain: Disruption = {
  name: 'kubectl drain',
  cause: 'Eviction',
  removes: 2,
  async request(service) {
    const node = service.server(0).spec?.nodeName ?? '';
    await service.kubectl('label', 'node', SHUFFLE_NODE, `${nodeLabelOf(service)}=true`);
    expect(await service.kubectl('drain', node)).toContain(`node/${node} drained`);
  },
  expectComplete(service) {
    const pods = [...service.coordinators, service.server(0), service.server(1)];
    expect(pods.map(({ spec }) => spec?.nodeName)).toEqual(Array(3).fill(SHUFFLE_NODE));
  },
};

const operatorCrash: Disruption = {
  name: 'SIGKILL of the operator',
  cause: 'Request',
  removes: 1,
  killsOperator: true,
  request: (service) =>
    expect(service.kubectl('delete', 'pod', service.server(0).metadata.name)).rejects.toThrow(
      /may hold data/,
    ),
  expectComplete: (service) => expect(service.images.map(({ length }) => length)).toEqual([4, 3]),
};

const scaleIn: Disruption = {
  name: 'scale-in',
  cause: 'ScaleIn',
  removes: 1,
  request: (service) => service.sync({ replicas: 1 }),
  expectComplete: (service) => expect(service.pods.filter(shuffleServiceOf)).toEqual([service.server(0)]),
};

/** In the order in which they run. The scale-in is last, since a drain needs another server for new applications. */
export const DISRUPTIONS: readonly Disruption[] = [fullUpgrade, nodeDrain, operatorCrash, scaleIn];
