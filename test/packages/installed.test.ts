import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { FakeKubelet } from '@muster/fake-kubelet';
import { connect, Namespaces, Nodes, Pods } from '@muster/kube-client';
import { eventually, startControlPlane } from '@muster/local-cluster';
import {
  Consumer,
  entryPoints,
  examples,
  guideBlocks,
  RUNTIMES,
  NO_PORTS,
  waitFor,
} from './consumer.fixture.ts';
import { apps, libraries, published, read, ROOT, tool } from './workspace.fixture.ts';

const consumer = new Consumer();
let cluster, client, compiled;

beforeAll(async () => {
  [cluster] = await Promise.all([
    startControlPlane({ controllerManager: false, saveCpu: true }),
    consumer.install(),
  ]);
  client = connect({ kubeconfig: cluster.kubeconfig });
  [compiled] = await Promise.all([consumer.compile().catch(String), consumer.installMusterCrds(cluster)]);
});
afterAll(async () => {
  client?.close();
  await consumer.stopServers();
  await cluster?.stop();
});

const envOf = (pod) => Object.fromEntries(pod.spec.containers[0].env.map(({ name, value }) => [name, value]));

/** Waits for a pod whose name ends like this, and reports that its container has exited. Resolves to the pod. */
async function finish(namespace, nameEnding, exitCode = 0) {
  const pod = await eventually(`a pod *${nameEnding} in ${namespace}`, async () => {
    const pods = await client.list(Pods, { namespace });
    const found = pods.find(({ metadata }) => metadata.name.endsWith(nameEnding));
    if (!found) throw new Error(`Its pods are: ${pods.map(({ metadata }) => metadata.name).join(', ')}`);
    return found;
  });
  await new FakeKubelet(client).exit(pod, exitCode);
  return pod;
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
    expect(node.match(/^\S+(?= \d+$)/gm)).toEqual(entryPoints);
    // A subpath may export only types, but a library's root always has values.
    for (const { name } of libraries) expect(node).toMatch(new RegExp(`^${name} [1-9]`, 'm'));
    expect(deno).toBe(node);
  });

  test.each(RUNTIMES)('run a job to Succeeded from a short program, on %s', async (runtime) => {
    const namespace = runtime.toLowerCase();
    await client.create(Namespaces, { metadata: { name: namespace } });
    const [output, ...pods] = await Promise.all([
      consumer.run(consumer.program(runtime, 'run-job', namespace), cluster),
      ...[0, 1].map((index) => finish(namespace, `-worker-${index}`)),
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

describe('docs/writing-a-controller.md', () => {
  const sweepFile = (name) => read(ROOT, 'docs/examples/sweep', name);
  const blockWith = (text) => guideBlocks.find(({ code }) => code.includes(text));

  test('shows the code of docs/examples/sweep', () => {
    const parts = [
      blockWith('defineCustomResource('),
      ...guideBlocks.filter(({ isStandalone }) => !isStandalone),
    ];
    expect(parts.map(({ code }) => code).join('\n')).toBe(sweepFile('sweep.ts'));
    expect(blockWith('runProgram(').code).toBe(sweepFile('main.ts'));
  });

  test('has a Sweep example of at most 70 lines in all', () => {
    const text = readdirSync(join(ROOT, 'docs/examples/sweep')).map(sweepFile).join('');
    expect(text.trimEnd().split('\n').length).toBeLessThanOrEqual(70);
  });

  test.each([
    ['the Sweep', blockWith('new Sandbox(').file],
    ['node-labels', 'node-labels/node-labels.test'],
  ])('has a unit test of %s that passes', async (_, file) => {
    // A failed test makes Node exit with 1, and `run` reject. A file with no tests exits with 0, so the passes are counted too.
    const output = await consumer.run([process.execPath, '--test-reporter=tap', `out/${file}.js`]);
    expect(output).toMatch(/^# pass [1-9]/m);
  });
});

describe('docs/examples', () => {
  beforeAll(() => {
    consumer.serve([consumer.bin('training-operator'), '--enable-scheme=pytorchjob', ...NO_PORTS], cluster);
  });

  test('an outside controller runs the trials of a Sweep, two at a time, as its ServiceAccount', async () => {
    // This cluster has no kube-controller-manager, so the Deployment is validated but gets no pod.
    await cluster.kubectl(['apply', '-f', join(ROOT, 'docs/examples/sweep-deployment/operator.yaml')]);
    await consumer.startExample(
      cluster,
      'Node',
      'sweep',
      'sweep.yaml',
      'system:serviceaccount:default:sweep-operator',
    );
    const trial = (index, exitCode) => finish('default', `batch-size-${index}-master-0`, exitCode);

    await waitFor(cluster, 'pod/batch-size-1-master-0', 'create');
    expect(await cluster.kubectl(['get', 'pytorchjobs', '-oname'])).not.toContain('batch-size-2');
    const pods = [await trial(0), await trial(2, 1), await trial(1)];
    expect(pods.map((pod) => envOf(pod).VALUE)).toEqual(['32', '128', '64']);
    await waitFor(cluster, 'sweep/batch-size', 'jsonpath={.status.succeeded}=2');
    await waitFor(cluster, 'sweep/batch-size', 'jsonpath={.status.failed}=1');
  });

  test('an outside controller labels the Node on which a job failed, until the job is deleted', async () => {
    const kubelet = new FakeKubelet(client, { nodeName: 'gpu-1' });
    await client.create(Nodes, { metadata: { name: 'gpu-1', labels: { zone: 'east' } } });
    const labelsBecome = (labels) =>
      eventually(`the Node's labels to be ${JSON.stringify(labels)}`, async () =>
        expect((await client.get(Nodes, { name: 'gpu-1' })).metadata.labels).toEqual(labels),
      );
    consumer.serve(consumer.program('Node', 'node-labels/main', ...NO_PORTS), cluster);

    const template = { spec: { containers: [{ name: 'pytorch', image: 'busybox' }] } };
    const job = {
      apiVersion: 'kubeflow.org/v1',
      kind: 'PyTorchJob',
      metadata: { name: 'crash' },
      spec: { pytorchReplicaSpecs: { Master: { replicas: 1, restartPolicy: 'Never', template } } },
    };
    await cluster.kubectl(['create', '-f', '-'], { input: JSON.stringify(job) });
    await waitFor(cluster, 'pod/crash-master-0', 'create');
    await kubelet.bind(await client.get(Pods, { namespace: 'default', name: 'crash-master-0' }));
    await finish('default', 'crash-master-0', 1);
    await waitFor(cluster, 'pytorchjob/crash', 'condition=Failed');
    await labelsBecome({ zone: 'east', 'example.com/failed-jobs': '1' });

    await cluster.kubectl(['delete', 'pytorchjob/crash']);
    await labelsBecome({ zone: 'east' });
  });

  test('a new framework gets pods, Services, status and validation', async () => {
    await consumer.startExample(cluster, 'Deno', 'dask', 'job.yaml');
    await waitFor(cluster, 'service/squares-scheduler-0', 'create');
    const pod = await finish('default', 'squares-client-0');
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
