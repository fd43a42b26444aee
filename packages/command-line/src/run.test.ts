import { expect, it } from '@jest/globals';
import { serve } from './api-server.fixture.ts';
import type { JobWorkload } from './cluster/workload.ts';
import { jobOf } from './objects.fixture.ts';
import { muster } from './run.fixture.ts';

const run = (...args: string[]) => muster(args);

it('prints each named kind once, under any spelling that kubectl takes', async () => {
  const { out } = await run('crds', 'JAXJob', 'tfjobs.kubeflow.org', 'jaxjobs');
  expect(out.match(/(?<=^ {2}name: ).*/gm)).toEqual(['jaxjobs.kubeflow.org', 'tfjobs.kubeflow.org']);
});

it('prints CRDs that neither Helm nor Argo CD will delete', async () => {
  const { out } = await run('crds', 'tfjob');
  expect(out).toContain('helm.sh/resource-policy: keep');
  expect(out).toContain('argocd.argoproj.io/sync-options: Delete=false,Prune=false');
});

it.each([
  [['crd'], "unknown command 'crd' (Did you mean crds?)"],
  [['--nope'], "unknown option '--nope'"],
  [['crds', '--nope'], "unknown option '--nope'"],
  [['crds', 'tfjob', 'rayjob'], "unknown kind 'rayjob' (the kinds are TFJob, PyTorchJob,"],
])('refuses %j in one line and prints nothing else', async (args, message) => {
  const { out, err, code } = await run(...args);
  expect({ out, code }).toEqual({ out: '', code: 1 });
  expect(err.trimEnd().split('\n')).toEqual([expect.stringContaining(message)]);
});

it.each([[['--help']], [['crds', '--help']]])('shows examples for %j', async (args) => {
  expect(await run(...args)).toEqual({
    out: expect.stringContaining('crds | kubectl apply'),
    err: '',
    code: 0,
  });
});

it('prints its version', async () => {
  expect(await run('--version')).toEqual({
    out: '1.2.3\n',
    err: '',
    code: 0,
  });
});

it('says in one line that there is no kubeconfig', async () => {
  expect(await run('-o=json', '-n', 'get', 'status', 'mnist')).toEqual({
    out: '',
    err: expect.stringMatching(/^error: no kubeconfig .*\n$/),
    code: 1,
  });
});

it.each([
  [['sus'], ['suspend']],
  [['logs', 'mnist', '--fol'], ['--follow']],
  [
    ['-n', 'lab', 'wait', '--for', 'su'],
    ['succeeded', 'suspended'],
  ],
  [['get', '--output=y'], ['yaml']],
  [['status', ''], []],
  [['wait', '--for=condition=F'], ['condition=Failed']],
  [
    ['get', '--sort-by', 'a'],
    ['age', 'accelerators'],
  ],
  [['exec', 'mnist', '--', '-'], []],
])('completes %j, with no cluster', async (words, expected) => {
  const { out, err } = await run('__complete', ...words);
  expect(out.replace(/\t.*/g, '').trim().split('\n')).toEqual([...expected, ':4']);
  expect(err).toBe('');
});

it('gives its own version with no cluster, and says what it could not see', async () => {
  expect(await run('version', '--client')).toEqual({ out: 'kubectl muster   1.2.3\n', err: '', code: 0 });
  expect(await run('version', '-o', 'jsonpath={.clientVersion.gitVersion}')).toEqual({
    out: '1.2.3',
    err: expect.stringContaining('could not see the API server or the operators: no kubeconfig'),
    code: 0,
  });
});

it('says which kinds a cluster serves, if not the one that is named', async () => {
  const server = await serve({ pytorchjobs: [] });
  for (const argv of [
    ['get', 'mxjobs'],
    ['status', 'mxjob/a'],
  ]) {
    expect(await server.muster(...argv).ended).toMatchObject({
      err: expect.stringContaining('does not serve that kind, only PyTorchJob in kubeflow.org/v1'),
      code: 1,
    });
  }
});

it.each([
  ['AGE', 'c a b'],
  ['state', 'b a c'],
  ['restarts', 'a c b'],
])('sorts by the column %s', async (column, expected) => {
  const named = (name: string, day: number, { object }: JobWorkload) => ({
    ...object,
    metadata: { ...object.metadata, name, creationTimestamp: `2026-03-0${day}T10:00:00Z` },
  });
  const pytorchjobs = [
    named('a', 2, jobOf(1, 'Running')),
    named('b', 1, jobOf(1, 'Failed', { incidents: 10 })),
    named('c', 3, jobOf(1, 'Succeeded', { incidents: 2 })),
  ];
  const server = await serve({ pytorchjobs, pods: [] });
  const { out } = await server.muster('get', '--no-headers', '--sort-by', column).ended;
  expect(out.match(/^\w/gm)?.join(' ')).toBe(expected);
});
