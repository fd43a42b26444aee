import { expect, it } from '@jest/globals';
import { muster } from './run.fixture.ts';

const run = (...args: string[]) => muster(args);

it('prints each named kind once, under any spelling that kubectl takes', async () => {
  const { out } = await run('crds', 'JAXJob', 'tfjobs.kubeflow.org', 'jaxjobs');
  expect(out.match(/(?<=^ {2}name: ).*/gm)).toEqual(['jaxjobs.kubeflow.org', 'tfjobs.kubeflow.org']);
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
