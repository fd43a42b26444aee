import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { FakeKubelet } from '@muster/fake-kubelet';
import { connect, Namespaces, Pods } from '@muster/kube-client';
import { eventually, startControlPlane } from '@muster/local-cluster';
import { Consumer, entryPoints, examples, RUNTIMES, NO_PORTS, waitFor } from './consumer.fixture.ts';
import { apps, libraries, published, read, tool } from './workspace.fixture.ts';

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

describe('docs/examples', () => {
  test('an outside controller runs the trials of a Sweep, two at a time', async () => {
    consumer.serve([consumer.bin('training-operator'), '--enable-scheme=pytorchjob', ...NO_PORTS], cluster);
    await consumer.startExample(cluster, 'Node', 'sweep', 'sweep.yaml');
    const trial = (index, exitCode) => finish('default', `batch-size-${index}-master-0`, exitCode);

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
