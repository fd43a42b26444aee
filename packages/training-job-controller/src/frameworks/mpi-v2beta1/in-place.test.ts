import { expect, test } from '@jest/globals';
import { readWrapperInstruction } from '@muster/crd-schema';
import { container, IN_PLACE } from '../../in-place/in-place.fixture.ts';
import { runningMpi } from './launcher.fixture.ts';

test("a restart in place keeps the workers, and makes a new launcher's Job once they have been told to start", () => {
  const env = runningMpi({ Launcher: { container }, Worker: 2 }, { annotations: IN_PLACE });
  const workers = () => ['worker-0', 'worker-1'].map((name) => env.pod(name).metadata);
  const instructionOf = ({ annotations }) => readWrapperInstruction(annotations);
  const uids = workers().map(({ uid }) => uid);
  expect(env.pod('worker-0').spec.containers[0].command.slice(-3)).toEqual(['--', '/usr/sbin/sshd', '-De']);

  expect(env.pod('worker-0').spec.restartPolicy).toBe('OnFailure');

  env.crashLauncher(0, 137).settle();
  expect(env.launcherJob).toBeUndefined();
  expect(env.names()).toEqual(['j-worker-0', 'j-worker-1']);
  expect(workers().map(instructionOf)).toMatchObject([{ stop: true }, { stop: true }]);

  env.sandbox.setPollResult('stop/1', new Map(uids.map((uid) => [uid, { event: 'Stopped' }])));
  env.reconcile();
  expect(env.writes).toEqual(['patch Pod j-worker-0', 'patch Pod j-worker-1']);
  expect(instructionOf(env.settle().launcherJob.spec.template.metadata)).toEqual({ attempt: 2 });
  expect(workers().map(({ uid }) => uid)).toEqual(uids);
  expect(env.runLauncher('b').record).toMatchObject({ incidents: 1, replacements: 1 });
  expect(env.state.type).toBe('Running');
});

test("the launcher's pod has the restart grace as its own, since the operator does not delete it", () => {
  const env = runningMpi({ Launcher: 1, Worker: 1 }, { annotations: { 'muster/restart-grace': '2m' } });
  expect(env.launcherJob.spec.template.spec.terminationGracePeriodSeconds).toBe(120);
});
