import { afterAll, afterEach, beforeAll, expect, jest, test } from '@jest/globals';
import { startNode } from '@muster/local-cluster';
import { read, ROOT } from './workspace.fixture.ts';
import { Consumer, RUNTIMES, NO_PORTS, waitFor } from './consumer.fixture.ts';

jest.setTimeout(900_000);

const consumer = new Consumer();
let node;

beforeAll(async () => {
  await consumer.install();
  await consumer.compile();
  node = await startNode({ images: ['ghcr.io/dask/dask'] });
  await consumer.installMusterCrds(node);
});
afterEach(() => consumer.stopServers());
afterAll(() => node?.stop());

const logsOf = (job) => node.kubectl(['logs', `--selector=training.kubeflow.org/job-name=${job}`]);

test.each(RUNTIMES)('the packed packages run real containers to Succeeded, on %s', async (runtime) => {
  const [name, outcome] = (await consumer.run(consumer.program(runtime, 'run-job'), node)).trim().split(' ');
  expect(outcome).toBe('Succeeded');
  expect((await logsOf(name)).trim().split('\n').sort()).toEqual(['worker 0 of 2', 'worker 1 of 2']);
});

test("the Sweep's trials run, under the program from training-job-controller's README", async () => {
  consumer.serve(consumer.program('Node', 'training-job-controller-0'), node);
  await consumer.startExample(node, 'Deno', 'sweep', 'sweep.yaml');
  await waitFor(node, 'sweep/batch-size', 'jsonpath={.status.succeeded}=2');
  await waitFor(node, 'sweep/batch-size', 'jsonpath={.status.failed}=1');
  expect(await logsOf('batch-size-2')).toBe('batch size 128\n');
});

test('the new framework runs real Dask, and its scheduler ends with the client', async () => {
  await consumer.startExample(node, 'Node', 'dask', 'job.yaml');
  await waitFor(node, 'daskjob/squares', 'condition=Succeeded');
  expect(await node.kubectl(['logs', 'squares-client-0'])).toContain('2 workers: the sum is 285');
  await expect(waitFor(node, 'pod/squares-scheduler-0', 'delete')).resolves.toBeDefined();
});

test("the program from controller-runtime's README keeps a ServiceAccount", async () => {
  consumer.serve(consumer.program('Node', 'controller-runtime-0', ...NO_PORTS), node);
  await node.kubectl(['create', 'configmap', 'robot']);
  await node.kubectl(['label', 'configmap/robot', 'example.com/account=']);
  await expect(waitFor(node, 'serviceaccount/robot', 'create')).resolves.toContain('robot');
});

test("the program from rss-controller's README reconciles a shuffle service", async () => {
  consumer.serve(consumer.program('Node', 'rss-controller-0'), node);
  await node.kubectl(['apply', '-f', '-'], { input: read(ROOT, 'docs/examples/shuffle.yaml') });
  await expect(
    waitFor(node, 'remoteshuffleservices', 'jsonpath={.status.phase}', '--all'),
  ).resolves.toContain('met');
});

test("the program from admission-webhook's README has the webhook's flags", async () => {
  const help = await consumer.run(consumer.program('Node', 'admission-webhook-0', '--help'));
  expect(help).toContain('--kubeconfig');
});
