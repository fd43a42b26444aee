import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, afterEach, expect, test } from '@jest/globals';
import { eventually, startControlPlane } from '@muster/local-cluster';
import { type Demo, startDemo } from './demo-process.ts';
import { shellJob } from './jobs.ts';
import { describeOnNode } from './describe-on-node.ts';
import { trackLeftovers } from './leftovers.ts';

const folder = mkdtempSync(join(tmpdir(), 'manifests-'));
let demo: Demo;
afterEach(() => demo.signal('SIGKILL'));
afterAll(() => rmSync(folder, { recursive: true }));

function manifest(...items: object[]): string {
  const path = join(folder, 'job.json');
  writeFileSync(path, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  return path;
}

const keptDirectory = async () => dirname(await demo.shows(/export KUBECONFIG=(\S+)/));

describeOnNode('npm start', () => {
  test('trains the PyTorch example on both ranks, and after Ctrl-C leaves nothing', async () => {
    demo = startDemo(['--keep']);
    const directory = await keptDirectory();
    expect(await demo.shows(/^PyTorchJob ddp (.*)\.$/m)).toBe('succeeded');

    for (const rank of [0, 1]) {
      const lines = demo.output().matchAll(new RegExp(`rank ${rank} step +\\d+ loss (\\S+)`, 'g'));
      const losses = [...lines].map(([, loss]) => Number(loss));
      expect(losses).toHaveLength(6);
      expect(losses.at(-1)).toBeLessThan(Number(losses[0]) / 10);
    }
    const sums = [...demo.output().matchAll(/of 2 ends with weight sum (\S+)/g)].map(([, sum]) => sum);
    expect(sums).toEqual([expect.any(String), sums[0]]);
    expect(demo.output()).toMatch(/PyTorchJob ddp +Created[^]*ddp +Running[^]*ddp +Succeeded/);

    const leftovers = trackLeftovers(directory);
    expect(leftovers()).toContainEqual(expect.stringContaining('kubelet'));
    demo.signal('SIGINT');
    expect(await demo.ended).toMatchObject({ code: 0 });
    expect(leftovers()).toEqual([]);
  });

  test('explains a failure and an image that it cannot get, and keeps escape codes off the terminal', async () => {
    const failing = shellJob('failing', String.raw`printf '\033]0;title\007\033[31mred\033[0m\n'; exit 3`);
    demo = startDemo([manifest(failing, shellJob('unpullable', 'true', { image: 'no-such-image:1' }))]);

    expect(await demo.ended).toMatchObject({ code: 1 });
    expect(demo.output()).toContain('failing-worker-0 | red\n');
    expect(demo.output()).toContain('TFJob failing failed.');
    expect(demo.output()).toContain('Pod unpullable-worker-0 cannot get the image no-such-image:1');
    expect(demo.output()).not.toContain('\u001b');
  });
});

test('on a control plane, npm start shows what was created and claims no success', async () => {
  demo = startDemo(['--control-plane']);

  expect(await demo.ended).toMatchObject({ code: 3 });
  expect(demo.output()).toContain('No container runs');
  expect(demo.output()).toMatch(/pod\/ddp-worker-0 .*Pending[^]*service\/ddp-master-0/);
  expect(demo.output()).not.toMatch(/succeeded/i);
});

test('npm start installs the version of MPIJob that it lacks, and says how to switch from the other', async () => {
  const cluster = await startControlPlane({ controllerManager: false, saveCpu: true });
  try {
    const start = (example: string) =>
      startDemo(
        ['--context=muster-local', fileURLToPath(new URL(`../../docs/examples/${example}`, import.meta.url))],
        cluster.kubeconfig,
      );
    const versions = () => cluster.kubectl(['get', 'crds', '-o=jsonpath={.items[*].spec.versions[*].name}']);

    demo = start('mpi-v2beta1.yaml');
    await demo.shows(/Pod allreduce-worker-1/);
    demo.signal('SIGINT');
    await demo.ended;
    expect(await versions()).toBe('v2beta1');

    demo = start('mpi.yaml');
    expect(await demo.ended).toMatchObject({ code: 2 });
    expect(demo.output()).toMatch(/It serves kubeflow\.org\/v2beta1.*mpiJobVersion=v1/);
    expect(await versions()).toBe('v2beta1');
  } finally {
    await cluster.stop();
  }
});

test('with --context, npm start adds only a missing CRD, and never reports an old job as new', async () => {
  const cluster = await startControlPlane({ controllerManager: false, saveCpu: true });
  try {
    const start = (name: string) =>
      startDemo(['--context=muster-local', manifest(shellJob(name, 'true'))], cluster.kubeconfig);
    const setPhase = (pod: string, phase: string) =>
      cluster.kubectl([
        'patch',
        'pod',
        pod,
        '--subresource=status',
        `--patch={"status":{"phase":"${phase}"}}`,
      ]);
    const crds = () =>
      cluster.kubectl([
        'get',
        'crds',
        '-o=jsonpath={.items[*].metadata.name} {.items[*].metadata.generation}',
      ]);

    demo = start('first');
    await eventually('the operator to create the pod', () => setPhase('first-worker-0', 'Succeeded'));
    expect(await demo.ended).toMatchObject({ code: 0 });
    expect(await crds()).toBe('tfjobs.kubeflow.org 1');

    await cluster.kubectl([
      'patch',
      'crd',
      'tfjobs.kubeflow.org',
      '--patch={"spec":{"names":{"shortNames":["mine"]}}}',
    ]);
    demo = start('first');
    expect(await demo.ended).toMatchObject({ code: 2 });
    expect(demo.output()).toContain('TFJob first already exists');

    await cluster.kubectl([
      'run',
      'theirs',
      '--image=operator',
      '--labels=control-plane=kubeflow-training-operator',
    ]);
    await setPhase('theirs', 'Running');
    demo = start('second');
    await demo.shows(/no operator has acted on it/);
    expect(demo.output()).toContain('An operator already runs there (pod default/theirs)');
    expect(await crds()).toBe('tfjobs.kubeflow.org 2');
  } finally {
    await cluster.stop();
  }
});
