import { describe, expect, test } from '@jest/globals';
import { ApiError, ConfigMaps } from '@muster/kube-client';
import { mpi } from '../frameworks/all.ts';
import { STORE_TIMEOUT_MS } from './keep.ts';
import { BUG, LogsEnv, LOST_PEER, noAnswer, traceback } from './logs.fixture.ts';
import { LOGS_WAIT_MS } from './plan-with-logs.ts';

const annotations = { 'restart-scope': 'job' };

test('the log is kept and its error recorded before any pod is deleted', async () => {
  const env = new LogsEnv({ annotations });
  await env.failAttempt({ 1: `step 1\n${BUG}` });

  expect(env.requests.filter((line) => /ConfigMap|patch JAXJob|delete Pod/.test(line)).slice(-4)).toEqual([
    'patch ConfigMap',
    'patch JAXJob',
    'delete Pod',
    'delete Pod',
  ]);
  expect(env.kept).toEqual({
    'attempt-1.worker-1.log': expect.stringMatching(/^\S+Z step 1\n[^]*Z ValueError: no data\n$/),
  });
  expect(env.cluster.list(ConfigMaps)[0].metadata.ownerReferences).toMatchObject([{ uid: 'job-uid' }]);
  expect(env.incident.error).toEqual({
    kind: 'Exception',
    text: 'ValueError: no data',
    pod: 'j-worker-1',
    file: '/app/train.py',
    line: 11,
  });
  expect(env.state.message).toContain('exit code 1: ValueError: no data (/app/train.py:11).');
});

test("an MPI launcher's log, which has every rank's output, is kept when a worker fails", async () => {
  const env = new LogsEnv({ annotations, framework: mpi, others: { Launcher: 1 } });
  await env.runAll();
  env.logOf = { launcher: 'step 7', 0: 'listening', 1: 'listening' };
  env.setPod('j-worker-1', 'Failed', { code: 137 });
  await env.after(1);

  expect(env.kept).toEqual({
    'attempt-1.launcher-0.log': expect.stringContaining('step 7'),
    'attempt-1.worker-1.log': expect.stringContaining('listening'),
  });
});

test('the logs of the first attempt and the last four are kept, in a bounded size', async () => {
  const env = new LogsEnv({ annotations });
  for (let attempt = 1; attempt <= 7; attempt += 1)
    await env.failAttempt({ 0: `${'é step\n'.repeat(5000)}${BUG}` });

  expect(Object.keys(env.kept).sort()).toEqual([1, 4, 5, 6, 7].map((n) => `attempt-${n}.worker-0.log`));
  for (const text of Object.values(env.kept)) {
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(32 * 1024);
    expect(text).toMatch(/^\S+Z é step\n[^]*no data\n$/);
  }
});

test('with the setting off no log is read, and the termination message still gives the error', async () => {
  const env = new LogsEnv({ options: { keepsFailureLogs: false } });
  await env.failAttempt({ 0: 'secret' }, { message: `${BUG}\n=========` });
  expect([env.logRequests, env.kept]).toEqual([[], {}]);
  expect(env.state.message).toContain('exit code 1: ValueError: no data (/app/train.py:11).');
});

describe('the restart goes on within two seconds', () => {
  async function restarted(arrange) {
    const env = await new LogsEnv({ annotations }).runAll();
    env.logOf = { 0: BUG };
    arrange(env);
    await env.fail(0).after(2);
    expect(env.count(/delete Pod/)).toBe(2);
    expect(env.state.message).not.toContain('Waiting');
    return env;
  }
  const hang = (env) => {
    env.intercept = (line, send, { signal }) => (line === 'patch ConfigMap' ? noAnswer({ signal }) : send());
  };

  test('by its limits', () => {
    expect(LOGS_WAIT_MS + STORE_TIMEOUT_MS).toBeLessThanOrEqual(2000);
  });

  test('when the kubelet does not answer', async () => {
    const env = await restarted((env) => (env.logOf = { 0: noAnswer }));
    expect([env.incident.logProblem, env.kept]).toEqual(['it did not come within 1000 ms', {}]);
  });

  test('when the read ignores its timeout', async () => {
    const env = await restarted((env) => (env.logOf = { 0: () => new Promise(() => {}) }));
    expect(env.incident.logProblem).toBe('it did not come in time');
  });

  test('when reading logs is forbidden', async () => {
    const forbidden = () => Promise.reject(new ApiError(403, 'Forbidden', 'cannot get pods/log'));
    const env = await restarted((env) => (env.logOf = { 0: forbidden }));
    expect(env.incident.logProblem).toContain('cannot get pods/log');
  });

  test('when a quota refuses the ConfigMap', async () => {
    const env = await restarted((env) =>
      env.refuse(/ConfigMap/, new ApiError(403, 'Forbidden', 'exceeded quota')),
    );
    expect(env.warning('FailedKeepLog')).toMatch(/^Could not keep the log of attempt 1: .*exceeded quota/);
    expect([env.incident.error.text, env.count(/ConfigMap/)]).toEqual(['ValueError: no data', 1]);
  });

  test('when a webhook holds the ConfigMap up, after a peer that did not answer', async () => {
    const env = await restarted((env) => {
      env.logOf = { 0: LOST_PEER, 1: noAnswer };
      hang(env);
    });
    expect(env.warning('FailedKeepLog')).toContain('no answer came within 700 ms');
  });
});

test('further failures do not prolong the wait for logs', async () => {
  const env = await new LogsEnv({ replicas: 12, annotations }).runAll();
  env.logOf = { 0: noAnswer };
  for (let index = 0; index < 4; index += 1) await env.fail(index).after(0.4);
  expect(env.count(/delete Pod/)).toBe(12);
});

test('while the record is refused, the log is read and stored only once', async () => {
  const env = await new LogsEnv({ annotations }).runAll();
  env.logOf = { 0: BUG };
  env.refuse(/patch JAXJob/, new ApiError(403, 'Forbidden', 'denied'));
  await env.fail(0).after(120);
  expect([env.logRequests.length, env.count(/ConfigMap/)]).toEqual([1, 1]);
  env.allow();
  await env.after(120);
  expect(env.incident.error.text).toBe('ValueError: no data');
});

describe('a rank that only lost its peer', () => {
  test('is a consequence although it exited first, and the rule for the true cause applies', async () => {
    const rules = JSON.stringify([{ action: 'Fail', exitCodes: [3] }]);
    const env = await new LogsEnv({ annotations: { ...annotations, 'failure-rules': rules } }).runAll();
    env.logOf = { 0: LOST_PEER, 1: BUG };
    await env.fail(0, { ago: 8 }).fail(1, { code: 3 }).after(1);

    expect(env.incident).toMatchObject({
      action: 'Fail',
      first: { pod: 'j-worker-1' },
      others: { pods: ['j-worker-0'] },
    });
    expect(Object.keys(env.kept)).toEqual(['attempt-1.worker-1.log']);
  });

  test('is explained by the error of a peer that has yet to exit, whose node is the one blamed', async () => {
    const env = new LogsEnv({ replicas: 3, annotations });
    env.nodeOf = (index) => `node-${index}`;
    await env.runAll();
    env.logOf = { 0: LOST_PEER, 1: 'step 7', 2: BUG };
    await env.fail(0).after(1);

    expect(env.state.message).toContain('exit code 1, after pod j-worker-2 had printed: ValueError: no data');
    expect(Object.keys(env.kept).sort()).toEqual(['attempt-1.worker-0.log', 'attempt-1.worker-2.log']);
    expect(env.record.nodes).toEqual([{ name: 'node-2', failures: 1 }]);
  });

  test('is not explained by an exception that a running peer has caught', async () => {
    const env = await new LogsEnv().runAll();
    env.logOf = { 0: LOST_PEER, 1: `${BUG}\nstep 2` };
    await env.fail(0).after(1);
    expect(env.incident.error.kind).toBe('PeerFailure');
  });

  test('is the error if no peer has one', async () => {
    const env = new LogsEnv();
    await env.failAttempt({ 0: LOST_PEER });
    expect(env.incident.error).toMatchObject({ kind: 'PeerFailure', pod: 'j-worker-0' });
  });
});

test.each([
  ['their own error', BUG, 1 + 4],
  ['a lost peer', LOST_PEER, 16 + 16],
])('of 200 ranks that fail with %s, only a few logs are read', async (_, log, requests) => {
  const env = new LogsEnv({ replicas: 200, annotations });
  await env.failAttempt(Object.fromEntries(Array.from({ length: 200 }, (_, index) => [index, log])));
  // The first report starts a read of its own, which the later ones replace.
  expect([env.logRequests.length, env.incident.others.count]).toEqual([requests, 199]);
});

test.each([
  ['last lines that are no error', 'step 8', {}, 'exit code 1, after printing: step 8.'],
  ['a termination message of its own', 'step 8', { message: 'disk full' }, 'exit code 1: disk full.'],
  ['a silent segmentation fault', '', { code: 139 }, 'exit code 139: SIGSEGV (segmentation fault).'],
  ['running out of memory', 'step 8', { code: 137, reason: 'OOMKilled' }, 'exit code 137 (OOMKilled).'],
  [
    'escape sequences',
    traceback('KeyError: \u001b]0;title\u0007\u001b[31mred'),
    {},
    'exit code 1: KeyError: red (/app/train.py:11).',
  ],
])('the Failed message after %s', async (_, log, exit, ending) => {
  const env = new LogsEnv();
  await env.failAttempt({ 0: log }, exit);
  expect(env.state.message).toBe(
    `JAXJob n/j failed because pod j-worker-0 on node node-a failed with ${ending}`,
  );
});

test('a container that the kubelet has restarted has the log of its earlier run read', async () => {
  const env = await new LogsEnv({ restartPolicy: 'OnFailure' }).runAll();
  env.logOf = { 0: ({ previous }) => [Buffer.from(previous ? BUG : 'starting')] };
  await env.crash(0, 1).after(1);
  expect(env.incident).toMatchObject({ inPlace: true, error: { text: 'ValueError: no data' } });
});

test.each([
  [
    'an error of its own is the cause',
    BUG,
    'j-worker-1',
    ['attempt-1.worker-0.log', 'attempt-2.worker-1.log'],
  ],
  ['a lost peer is a consequence', LOST_PEER, 'j-worker-0', ['attempt-1.worker-0.log']],
])('when a failure ends the job soon after another pod was replaced, %s', async (_, log, pod, keys) => {
  const env = new LogsEnv({ restartPolicy: 'ExitCode' });
  await env.failAttempt({ 0: 'step 1' }, { code: 137 });
  await env.runAll();
  env.logOf = { 1: log };
  await env.fail(1).after(1);
  expect([env.state.type, env.incident.first.pod, Object.keys(env.kept)]).toEqual(['Failed', pod, keys]);
});

test('a requested restart and a healthy job read no log', async () => {
  const env = await new LogsEnv().runAll();
  env.editJob({ metadata: { annotations: { 'muster/restart-requested': '1' } } });
  await env.after(60);
  expect([env.incident.reason, env.logRequests]).toEqual(['Requested', []]);
});
