import { expect, test } from '@jest/globals';
import { Pods } from '@muster/kube-client';
import { container, InPlaceEnv, runningInPlace } from './in-place.fixture.ts';

/** Checks that the job has said why, and that after the delay no pod of `uids` is left. */
function expectRecreated(env, uids, reason) {
  expect(env.incident.recreatedBecause).toMatch(reason);
  expect(env.incident.keepsPods).toBeUndefined();
  expect(env.messagesOf('RecreatingPods')).toEqual([expect.stringMatching(reason)]);
  env.wait(20).startContainers();
  expect(env.state.type).toBe('Running');
  expect(Object.values(env.uids).filter((uid) => Object.values(uids).includes(uid))).toEqual([]);
}

const probe = { exec: { command: ['true'] } };

test.each([
  [{ container: { args: ['train.py'] } }, /container pytorch of the Worker template has no command; set it/],
  [{ container: { ...container, livenessProbe: probe } }, /has a livenessProbe/],
  [{ container: { ...container, startupProbe: probe } }, /has a startupProbe/],
  [{ container: { ...container, lifecycle: { postStart: probe } } }, /has a postStart hook/],
  [{ container: { ...container, restartPolicy: 'OnFailure' } }, /has a restartPolicy of its own/],
  [{ container: { ...container, args: ['--run=$(MUSTER_ATTEMPT)'] } }, /fills in only once/],
  [{ container, pod: { shareProcessNamespace: true } }, /shares its process namespace/],
  [{ container, pod: { hostPID: true } }, /shares its process namespace/],
  [{ container, pod: { os: { name: 'windows' } } }, /needs Linux/],
])('a job whose template has %j is warned at its start, and re-creates its pods', (Worker, reason) => {
  const env = runningInPlace({ replicas: { Master: { container }, Worker } });
  expect(env.instructions).toEqual([undefined, undefined]);
  expect(env.messagesOf('CannotRestartInPlace')).toEqual([expect.stringMatching(reason)]);
  const { uids } = env;
  expectRecreated(env.setPod('master-0', 'Failed', { code: 137 }).settle(), uids, reason);
});

test('an operator with no wrapper image names its flag', () => {
  const env = runningInPlace({ options: { restartWrapperImage: '' } });
  expect(env.messagesOf('CannotRestartInPlace')).toEqual([
    expect.stringContaining('--restart-wrapper-image'),
  ]);
});

test('a checkpoint signal without restarts in place gets a warning', () => {
  const annotations = { 'muster/restart-strategy': 'recreate', 'muster/checkpoint-signal': 'SIGUSR1' };
  expect(runningInPlace({ annotations }).messagesOf('CheckpointSignalUnused')).toHaveLength(1);
});

test.each([
  [{}, 330],
  [{ 'muster/restart-grace': '10m', 'muster/startup-deadline': '1m' }, 660],
])('with %j the barrier must be reached in %i s', (annotations, seconds) => {
  const env = runningInPlace({ annotations });
  const { uids } = env;
  env.crash('worker-0').logs({ 'worker-1': { problem: 'no route to host' } });
  expect(env.wait(seconds - 1).uids).toEqual(uids);
  expect(env.plan().requeueAt).toBe(env.now + 1000);
  expectRecreated(
    env.wait(1),
    uids,
    new RegExp(`after ${seconds} s the log of pod j-worker-1 .*no route to host`),
  );
  expect(env.record).toMatchObject({ incidents: 1, replacements: 1 });
});

test('time in which no operator ran does not count against the barrier', () => {
  const env = runningInPlace().crash('worker-0').settle();
  const { uids } = env;
  env.now += 24 * 3600_000;
  expect(env.restartOperator().logs().instructions).toEqual(['run 2', 'run 2', 'run 2']);
  expect(env.uids).toEqual(uids);
});

test('the third early failure in a row re-creates the pods, and the next restart is in place again', () => {
  const env = runningInPlace();
  const { uids } = env;
  for (let count = 0; count < 3; count += 1) expect(env.failAndRecover('worker-0').uids).toEqual(uids);
  expectRecreated(env.crash('worker-0').settle(), uids, /3 attempts in a row have failed within ten minutes/);
  expect(env.failAndRecover('worker-0').incident.keepsPods).toBe(true);
});

test('failures that are far apart, and evictions, never use up the restarts in place', () => {
  const env = runningInPlace();
  const { uid } = env.pod('master-0').metadata;
  for (let count = 0; count < 5; count += 1) env.failAndRecover('worker-0').wait(601);
  for (let count = 0; count < 5; count += 1)
    env.terminate('worker-0').settle().finishDeletions().startContainers().logs().wait(70);
  expect(env.record.incidents).toBe(10);
  expect(env.pod('master-0').metadata.uid).toBe(uid);
});

test('a replacement that fails at the barrier is not replaced again and again', () => {
  const env = runningInPlace();
  const { uids } = env;
  env.terminate('worker-0').settle().finishDeletions().settle();
  env.setPod('worker-0', 'Failed', { reason: 'OutOfcpu', message: 'Pod was rejected: no CPU' }).settle();
  expectRecreated(env, uids, /the new pod j-worker-0 has failed \(Pod was rejected: no CPU\)/);
});

test('an edited template takes effect at the next restart', () => {
  const env = runningInPlace();
  const { uids } = env;
  env.replicaSpecs.Worker.template.spec.containers[0].image = 'fixed';
  expectRecreated(env.crash('worker-0').settle(), uids, /spec has changed/);
  expect(env.pod('worker-0').spec.containers[0].image).toBe('fixed');
});

test('a running job that is given the annotation re-creates its pods once', () => {
  const env = new InPlaceEnv({ annotations: { 'muster/restart-strategy': 'recreate' } }).startContainers();
  const { uids } = env;
  env.job.metadata.annotations['muster/restart-strategy'] = 'in-place';
  expectRecreated(env.crash('worker-0').settle(), uids, /created without the wrapper/);
  expect(env.failAndRecover('worker-0').incident.keepsPods).toBe(true);
});

test('a user can end a wait at the barrier by changing the annotation', () => {
  const env = runningInPlace().crash('worker-0').settle();
  const { uids } = env;
  env.job.metadata.annotations['muster/restart-strategy'] = 'recreate';
  expectRecreated(env.settle(), uids, /no longer asks/);
});

test('pods that are ahead of an edited record are re-created, since a wrapper runs no attempt twice', () => {
  const env = runningInPlace().failAndRecover('worker-0');
  const { uids } = env;
  const { incidents, history, ...record } = env.record;
  env.job.metadata.annotations['muster/record'] = JSON.stringify(record);
  expectRecreated(env.restartOperator().crash('worker-1').settle(), uids, /has already run attempt 2/);
});

test.each([
  [undefined, undefined],
  ['1500ms', 2],
])('with muster/restart-grace %s, pods are deleted with the grace period %s', (grace, seconds) => {
  const annotations = { 'muster/restart-strategy': 'recreate', 'muster/restart-scope': 'job' };
  const env = runningInPlace({
    annotations: { ...annotations, ...(grace && { 'muster/restart-grace': grace }) },
  });
  const { actions } = env.setPod('worker-0', 'Failed', { code: 137 }).plan();
  const deletes = actions.filter(({ verb, resource }) => verb === 'delete' && resource === Pods);
  expect(deletes.map(({ gracePeriodSeconds }) => gracePeriodSeconds)).toEqual([seconds, seconds, seconds]);
});

test('pods to which a webhook has given a shared process namespace are not waited for, as no wrapper runs in them', () => {
  const env = runningInPlace();
  for (const name of env.names()) env.edit('pods', name, { spec: { shareProcessNamespace: true } });
  const { uids } = env;
  expectRecreated(env.crash('worker-0').settle(), uids, /none of them can be kept/);
});
