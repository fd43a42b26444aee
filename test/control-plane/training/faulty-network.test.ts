import { expect, test } from '@jest/globals';
import { ConfigMaps, Pods, Services } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { type Job, job, workers } from './jobs.fixture.ts';
import { forceReconcile, waitUntilIdle, scrape } from './metrics.fixture.ts';
import { type Handler, refusal } from './proxy.fixture.ts';
import { conditionsOf } from './scenario.fixture.ts';
import { TrainingEnv } from './env.fixture.ts';

const env = new TrainingEnv();

/** An operator behind a proxy, and a job that is not yet submitted. */
async function prepare(manifest: Job) {
  const [s, proxy] = [await env.prepare(manifest), await env.proxy()];
  const operator = await env.startOperatorFor(s, { proxy, args: [`--enable-scheme=${manifest.kind}`] });
  return { s, proxy, operator };
}

const timeout = refusal(504, 'Timeout');

test.concurrent.each<[string, Handler]>([
  ['times out after it landed', (forward) => forward().then(() => timeout)],
  ['times out before it landed', async () => timeout],
  ['loses its reply', (forward) => forward().then(() => 'cut')],
  ['conflicts with its own earlier attempt', (forward) => forward().then(forward)],
  ['gets a 429', async () => refusal(429, 'TooManyRequests', { 'retry-after': '1' })],
])('reports no failure when a create %s', async (_, fault) => {
  const { s, proxy, operator } = await prepare(job('JAXJob', { Worker: 2 }));
  proxy.on('POST', '/pods', fault);
  proxy.on('POST', '/services', fault);
  await s.submit();

  const uids = await s.hasReplicas(workers(2));
  for (const name of workers(2)) await s.exitPod(name, 0);
  await s.reaches('Succeeded');
  await s.event('Normal', 'JAXJobSucceeded');

  expect(await s.uids(Pods)).toEqual(uids);
  expect((await scrape(operator))('failed_service_creation_total')).toBe(0);
  expect((await s.events()).filter(({ type }) => type === 'Warning')).toEqual([]);
});

test.concurrent('waits for as long as Retry-After says', async () => {
  const { s, proxy } = await prepare(job('JAXJob', { Worker: 1 }));
  const times: number[] = [];
  const refuseOnce: Handler = async (forward) =>
    times.push(performance.now()) === 1 ? refusal(429, 'TooManyRequests', { 'retry-after': '2' }) : forward();
  proxy.on('POST', '/pods', refuseOnce, 2);
  await s.submit();

  await s.hasReplicas(workers(1));
  // Only a lower bound is checked, so a slow machine cannot fail the test.
  expect((times[1] ?? 0) - (times[0] ?? 0)).toBeGreaterThan(1900);
});

test.concurrent('reports and counts a refused Service, and tries again', async () => {
  const { s, proxy, operator } = await prepare(job('JAXJob', { Worker: 1 }));
  proxy.on('POST', '/services', async () => refusal(403, 'Forbidden'));
  await s.submit();

  await s.hasReplicas(workers(1));
  await s.event('Warning', 'FailedCreateService');
  expect((await scrape(operator))('failed_service_creation_total')).toBe(1);
});

test.concurrent('creates and deletes nothing twice while the pod watch lags', async () => {
  const { s, proxy, operator } = await prepare(job('JAXJob', { Worker: 3 }));
  let catchUp = proxy.pauseWatch('pods');
  await s.submit();
  await s.hasReplicas(workers(3));
  await forceReconcile(operator, s);
  catchUp();
  await s.runPods(...workers(3));
  await s.counts('Worker', { active: 3 });

  catchUp = proxy.pauseWatch('pods');
  await s.scale(1);
  await s.hasReplicas(workers(1));
  await forceReconcile(operator, s);
  catchUp();
  await s.exitPod('j-worker-0', 0);
  await s.reaches('Succeeded');

  expect(proxy.sent('POST', '/pods')).toHaveLength(3);
  expect(proxy.sent('DELETE').filter(({ path }) => path.includes('/pods/'))).toHaveLength(2);
});

test.concurrent('counts a retry once while the job watch lags', async () => {
  const { s, proxy, operator } = await prepare(
    job('JAXJob', { Worker: { restartPolicy: 'ExitCode' } }, { runPolicy: { backoffLimit: 2 } }),
  );
  await s.submit();
  await s.hasReplicas(workers(1));
  await forceReconcile(operator, s);

  const catchUp = proxy.pauseWatch('jaxjobs');
  const first = await s.exitPod('j-worker-0', 137);
  await eventually(async () => expect((await s.get(Pods, 'j-worker-0'))?.metadata.uid).not.toBe(first));
  await waitUntilIdle(operator);
  catchUp();
  await s.find(Pods, 'j-worker-0', first);
  await s.find(Pods, 'j-worker-0', await s.exitPod('j-worker-0', 137));
  const third = await s.exitPod('j-worker-0', 137);

  await s.reaches('Failed');
  expect(await s.uids(Pods)).toEqual({ 'j-worker-0': third });
});

test.concurrent('does not delete a pod that replaced the failed one just before the delete', async () => {
  const { s, proxy } = await prepare(job('JAXJob', { Worker: { restartPolicy: 'OnFailure' } }));
  // The hard case is two pods created in the same second, so the proxy gives every pod the same creation time.
  proxy.rewriteWatch('pods', (text) =>
    text.replaceAll(/(?<="creationTimestamp":")[^"]+/g, '2020-01-01T00:00:00Z'),
  );
  await s.submit();
  const {
    metadata: { name, labels, ownerReferences },
    spec,
  } = await s.find(Pods, 'j-worker-0');
  let replacement: string | undefined;
  proxy.on('DELETE', '/pods/j-worker-0', async (forward) => {
    await s.delete(Pods, name);
    const created = await s.create(Pods, { metadata: { name, labels, ownerReferences }, spec });
    const reply = await forward();
    replacement = created.metadata.uid;
    return reply;
  });

  await s.exitPod(name, 1);
  await eventually(() => expect(replacement).toBeDefined());

  expect(await s.exitPod(name, 0)).toBe(replacement);
  await s.reaches('Succeeded');
});

test.concurrent('does not delete a job that replaced the expired one just before the delete', async () => {
  const { s, proxy, operator } = await prepare(
    job('JAXJob', { Worker: 1 }, { runPolicy: { ttlSecondsAfterFinished: 0, cleanPodPolicy: 'All' } }),
  );
  let replacement: string | undefined;
  proxy.on('DELETE', '/jaxjobs/j', async (forward) => {
    await s.delete(s.jobs, 'j');
    const created = await s.create(s.jobs, job('JAXJob', { Worker: 1 }, { runPolicy: { suspend: true } }));
    const reply = await forward();
    replacement = created.metadata.uid;
    return reply;
  });
  await s.submit();
  await s.exitPod('j-worker-0', 0);
  await eventually(() => expect(replacement).toBeDefined());

  await s.reaches('Suspended');
  await forceReconcile(operator, s);
  expect(await s.uids(s.jobs)).toEqual({ j: replacement });
  for (const { body } of proxy.sent('DELETE')) expect(JSON.parse(body)).toHaveProperty('preconditions.uid');
});

test.concurrent(
  'adopts nothing for a job that its cache still shows but that has been replaced',
  async () => {
    const { s, proxy, operator } = await prepare(job('JAXJob', { Worker: 1 }));
    await s.submit();
    await s.hasReplicas(workers(1));
    await forceReconcile(operator, s);
    proxy.pauseWatch('jaxjobs');
    await s.delete(s.jobs, 'j');
    await s.submit();
    const reads = proxy.sent('GET', '/jaxjobs/j').length;
    const reconciles = await waitUntilIdle(operator);

    await s.patch(Pods, 'j-worker-0', { metadata: { ownerReferences: null } });

    await eventually(() => expect(proxy.sent('GET', '/jaxjobs/j').length).toBeGreaterThan(reads));
    await waitUntilIdle(operator, reconciles);
    expect((await s.find(Pods, 'j-worker-0')).metadata.ownerReferences).toBeUndefined();
  },
);

test.concurrent('stores Created although the job is updated before the first status write', async () => {
  const { s, proxy } = await prepare(job('JAXJob', { Worker: 1 }));
  proxy.on('PATCH', '/status', (forward) => s.touch().then(forward));
  await s.submit();
  await s.runPods('j-worker-0');

  const running = await s.reaches('Running');
  expect(running.metadata.annotations).toHaveProperty('touched');
  expect(conditionsOf(running)).toEqual(['Created=True JAXJobCreated', 'Running=True JAXJobRunning']);
});

test.concurrent('doubles its batches from one, stops at a refusal, and keeps other jobs moving', async () => {
  const { s, proxy } = await prepare(job('JAXJob', { Worker: 100 }, {}, 'big'));
  const held: ((isAllowed: boolean) => void)[] = [];
  const holdBig: Handler = async (forward, { body }) => {
    const isAllowed = !body.includes('big-worker') || (await new Promise((answer) => held.push(answer)));
    return isAllowed ? forward() : refusal(403, 'Forbidden');
  };
  const stopHolding = proxy.on('POST', '/pods', holdBig, Infinity);
  await s.submit();

  for (const [round, size] of [1, 2, 4, 1].entries()) {
    await eventually(() => expect(held.length).toBeGreaterThanOrEqual(size));
    // If this batch were larger, its other requests would have arrived by the time that another job is Running.
    const small = await s.submitAnother(job('JAXJob', { Worker: 1 }, {}, `small${round}`));
    await small.runPods(`small${round}-worker-0`);
    await small.reaches('Running');
    expect(held).toHaveLength(size);
    if (round === 3) stopHolding();
    for (const answer of held.splice(0)) answer(size < 4);
  }

  await s.hasReplicas([...workers(100, 'big'), ...[0, 1, 2, 3].map((round) => `small${round}-worker-0`)]);
});

test.concurrent('is never sent an object that belongs to no job', async () => {
  const s = await env.prepare(job('MPIJob', { Launcher: 1, Worker: 1 }));
  const createUnrelated = async (name: string) => {
    await s.create(ConfigMaps, {
      metadata: { name, labels: { app: 'j' } },
      data: { big: 'x'.repeat(200_000) },
    });
    await s.create(Pods, { metadata: { name }, spec: { containers: [{ name: 'web', image: 'web:1' }] } });
    await s.create(Services, { metadata: { name }, spec: { clusterIP: 'None' } });
  };
  await createUnrelated('unrelated-listed');
  const proxy = await env.proxy();
  await env.startOperatorFor(s, { proxy });
  await createUnrelated('unrelated-watched');

  await s.submit();
  await s.runPods('j-launcher');
  await s.reaches('Running');

  expect(proxy.received).toContain('j-config');
  expect(proxy.received.match(/unrelated-\w+/g)).toBeNull();
});
