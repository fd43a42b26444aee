import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { connect, Namespaces, Pods } from '@muster/kube-client';
import { startControlPlane } from '@muster/local-cluster';
import { Consumer, examples, RUNTIMES, UNEXPOSED, waitFor } from './consumer.fixture.ts';
import { apps, libraries, published, read, tool } from './workspace.fixture.ts';

jest.setTimeout(600_000);

const consumer = new Consumer();
let cluster, client, compiled;

beforeAll(async () => {
  [cluster] = await Promise.all([startControlPlane({ controllerManager: false }), consumer.install()]);
  client = connect({ kubeconfig: cluster.kubeconfig });
  [compiled] = await Promise.all([consumer.compile().catch(String), consumer.installMusterCrds(cluster)]);
});
afterAll(async () => {
  client?.close();
  await consumer.stopServers();
  await cluster?.stop();
});

const envOf = (pod) => Object.fromEntries(pod.spec.containers[0].env.map(({ name, value }) => [name, value]));

/** Plays the kubelet: waits for a pod that `isWanted`, and ends its container. */
async function finish(namespace, isWanted, exitCode = 0) {
  for await (const { type, object: pod } of client.watch(Pods, { namespace, resourceVersion: '0' })) {
    if (type !== 'ADDED' || !isWanted(pod.metadata.name)) continue;
    const [{ name, image }] = pod.spec.containers;
    const state = { terminated: { exitCode } };
    const containerStatuses = [{ name, image, imageID: '', ready: false, restartCount: 0, state }];
    const body = { status: { phase: exitCode === 0 ? 'Succeeded' : 'Failed', containerStatuses } };
    return client.patch(Pods, pod.metadata, { type: 'merge', body }, { subresource: 'status' });
  }
  throw new Error(`The pod never came to ${namespace}`);
}

describe('in an empty folder, the packed packages', () => {
  test('install from their tarballs alone, one copy of each', () => {
    const installed = Object.entries(JSON.parse(read(consumer.folder, 'package-lock.json')).packages)
      .filter(([path]) => path.includes('@muster/'))
      .map(([path, { resolved }]) => `${path} ${/^file:.*\.tgz$/.test(resolved)}`);
    expect(installed.sort()).toEqual(published.map(({ name }) => `node_modules/${name} true`).sort());
  });

  test('type-check under tsc, with every example', () => expect(compiled).toBe(''));

  test('type-check under Deno, with every example', async () => {
    const files = readdirSync(join(consumer.folder, 'src'), { recursive: true }).filter((file) =>
      file.endsWith('.ts'),
    );
    await expect(
      consumer.run([tool('deno'), 'check', '--quiet', ...files.map((file) => `src/${file}`)]),
    ).resolves.toBe('');
  });

  test('have the same exports on Node and on Deno', async () => {
    const [node, deno] = await Promise.all(
      RUNTIMES.map((each) => consumer.run(consumer.program(each, 'everything'))),
    );
    expect(node.match(/ [1-9]\d*$/gm)).toHaveLength(libraries.length);
    expect(deno).toBe(node);
  });

  test.each(RUNTIMES)('run a job to Succeeded from a short program, on %s', async (runtime) => {
    const namespace = runtime.toLowerCase();
    await client.create(Namespaces, { metadata: { name: namespace } });
    const [output, ...pods] = await Promise.all([
      consumer.run(consumer.program(runtime, 'run-job', namespace), cluster),
      ...[0, 1].map((index) => finish(namespace, (name) => name.endsWith(`-worker-${index}`))),
    ]);
    expect(output).toMatch(/^hello-\w+ Succeeded\n$/);
    expect(pods.map((pod) => pod.metadata.labels['training.kubeflow.org/replica-index'])).toEqual(['0', '1']);
    const states = await cluster.kubectl(['get', 'pytorchjobs', '-n', namespace, '--no-headers']);
    expect(states).toMatch(/^hello-\w+ +Succeeded /);
  });

  test.concurrent.each(apps)('give the command of $name', async ({ bin, version }) => {
    expect(await consumer.run([consumer.bin(Object.keys(bin)[0]), '--version'])).toContain(version);
  });
});

describe('the READMEs', () => {
  test.each(libraries)('$name has an example that imports it', ({ folder, name }) => {
    expect(examples.find((example) => example.folder === folder)?.code).toContain(`from '${name}'`);
  });

  test.concurrent.each(examples.filter(({ prints }) => prints))(
    '$file prints what it says',
    async ({ file, prints }) => {
      expect(await consumer.run(consumer.program('Node', file), cluster)).toBe(prints);
    },
  );
});

describe('docs/examples', () => {
  test('an outside controller runs the trials of a Sweep, two at a time', async () => {
    consumer.serve([consumer.bin('training-operator'), '--enable-scheme=pytorchjob', ...UNEXPOSED], cluster);
    await consumer.startExample(cluster, 'Node', 'sweep', 'sweep.yaml');
    const trial = (index, exitCode) =>
      finish('default', (name) => name === `batch-size-${index}-master-0`, exitCode);

    await waitFor(cluster, 'pod/batch-size-1-master-0', 'create');
    expect(await cluster.kubectl(['get', 'pytorchjobs', '-oname'])).not.toContain('batch-size-2');
    const pods = [await trial(0), await trial(2, 1), await trial(1)];
    expect(pods.map((pod) => envOf(pod).VALUE)).toEqual(['32', '128', '64']);
    await waitFor(cluster, 'sweep/batch-size', 'jsonpath={.status.succeeded}=2');
    await waitFor(cluster, 'sweep/batch-size', 'jsonpath={.status.failed}=1');
  });

  test('a new framework gets pods, Services, status and validation', async () => {
    await consumer.startExample(cluster, 'Deno', 'dask', 'job.yaml');
    await waitFor(cluster, 'service/squares-scheduler-0', 'create');
    const pod = await finish('default', (name) => name === 'squares-client-0');
    expect(envOf(pod)).toMatchObject({
      DASK_SCHEDULER_ADDRESS: 'tcp://squares-scheduler-0:8786',
      WORKERS: '2',
    });
    await waitFor(cluster, 'daskjob/squares', 'condition=Succeeded');

    const patch = JSON.stringify({ spec: { daskReplicaSpecs: { Client: null } } });
    await expect(cluster.kubectl(['patch', 'daskjob/squares', '--type=merge', '-p', patch])).rejects.toThrow(
      /Client/,
    );
  });
});
