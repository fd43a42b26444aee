import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from '@jest/globals';
import type { DrainHolder } from '@muster/crd-schema';
import { Pods, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { createSparkConfigMap } from '@muster/uniffle-stand-in';
import type { ShuffleTestEnv } from '../shuffle/env.fixture.ts';
import { addressOf, type TestService } from '../shuffle/service.fixture.ts';
import { type Disruption, DISRUPTIONS } from './disruptions.fixture.ts';
import { applyExample, QUIET_PERIOD_MS } from './example-service.fixture.ts';
import { type Outcome, SparkStream, type StreamedApplication } from './stream.fixture.ts';

/** `spark.rss.quota.user` in the example. */
const USER = 'alice';

export interface RunOptions {
  readonly name: string;
  /** The Node that the pods start on. `kubectl drain` empties it, so it must be this run's own. */
  readonly nodeName: string;
  /** What happens to a shuffle server whose drain waits, before the application on it reads its shuffle again. */
  whileBusy(service: TestService, server: Stored<Pod>): Promise<void>;
}

/** Runs a stream of Spark applications through every disruption, and resolves to how each application ended. */
export async function runThroughDisruptions(env: ShuffleTestEnv, options: RunOptions): Promise<Outcome[]> {
  const service = await applyExample(env, options.name, options.nodeName);
  let operator = await env.startOperator(service.namespace);
  await createSparkConfigMap(env.node, service.namespace);
  await service.waitUntilSettled();
  const stream = new SparkStream(service);

  async function followDrains(disruption: Disruption): Promise<void> {
    for (let removed = 0; removed < disruption.removes; removed++) {
      const server = await serverHeldBy(stream.oldest, service, disruption);
      if (disruption.killsOperator) await operator.kill();
      await stream.startNext();
      if (disruption.killsOperator) operator = await env.startOperator(service.namespace);
      await options.whileBusy(service, server);
      await stream.finishOldest(disruption.name);
    }
  }

  for (const disruption of DISRUPTIONS) {
    await stream.replaceAll();
    await Promise.all([disruption.request(service), followDrains(disruption)]);
    await service.waitUntilSettled();
    disruption.expectComplete(service);
  }
  await stream.finishOldest();
  return stream.outcomes;
}

/** Waits until the status says that this application holds up a drain, and checks that with the shuffle server itself. */
async function serverHeldBy(
  application: StreamedApplication,
  service: TestService,
  { name, cause }: Disruption,
): Promise<Stored<Pod>> {
  const pod = await service.until(`${application.id} to hold up a drain for ${name}`, async () => {
    const drain = (await service.read())?.status?.drains?.find(({ step }) => step === 'Emptying');
    expect(drain).toMatchObject({ cause, applications: 1, holders: [{}] });
    const holder = drain?.holders?.[0];
    expectToName(holder, application);
    // An application tells its user only to the coordinators that run when it registers a shuffle.
    expect(service.hasFirstCoordinators ? [USER] : [USER, undefined]).toContain(holder?.user);
    return drain?.pod;
  });
  const server = service.pods.find(({ metadata }) => metadata.name === pod);
  if (!server) throw new Error(`There is no ${pod}`);
  const url = `http://${addressOf(server)}:19996/metrics/server?name[]=topN_of_total_data_size_for_app`;
  expect((await service.env.network.request('GET', url)).body).toContain(application.id);
  return server;
}

function expectToName(holder: DrainHolder | undefined, { id, startedBetween }: StreamedApplication): void {
  expect(holder?.id).toContain(id);
  // The status has whole seconds.
  expect(Date.parse(holder?.startedAt ?? '')).toBeGreaterThan(startedBetween[0] - 1000);
  expect(Date.parse(holder?.startedAt ?? '')).toBeLessThan(startedBetween[1]);
}

/** Leaves the drain alone for longer than it would keep an idle shuffle server, and checks that the pod is still there. */
export async function expectToBeKept(service: TestService, { metadata }: Stored<Pod>): Promise<void> {
  await sleep(2 * QUIET_PERIOD_MS);
  const { uid, deletionTimestamp } = (await service.env.client.get(Pods, metadata))?.metadata ?? {};
  expect({ uid, deletionTimestamp }).toEqual({ uid: metadata.uid, deletionTimestamp: undefined });
}

export async function forceOut(service: TestService, { metadata }: Stored<Pod>): Promise<void> {
  await service.kubectl('annotate', 'pod', metadata.name, 'muster/force-delete=true');
  // Uniffle's start script ignores SIGTERM, so the shuffle server answers until its grace period ends.
  await service.until(`${metadata.name} to be gone`, () =>
    expect(service.pods.map((pod) => pod.metadata.uid)).not.toContain(metadata.uid),
  );
}
