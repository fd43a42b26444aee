import { once } from 'node:events';
import { afterEach, expect, jest, test } from '@jest/globals';
import { ApiError, TransportError } from '@muster/kube-client';
import { evidenceOf } from '../diagnose.fixture.ts';
import { crashLooping, job, NOW, pod, repeat, RUNNING, withWorker } from '../objects.fixture.ts';
import { gatherJobLogs } from './job.ts';

const PIECE = 16 * 1024;

afterEach(() => void jest.restoreAllMocks());

/** Gathers from a client whose logs are `logOf(pod, options)`, and notes the requests. */
async function gather(situation, logOf, configMap = () => undefined) {
  const requests = [];
  const client = {
    get: async () => configMap(),
    async *logs({ name }, options) {
      requests.push({ name, ...options });
      yield Buffer.from(await logOf(name, options));
    },
  };
  return { ...(await gatherJobLogs(client, evidenceOf(situation))), requests };
}

test('reads 32 of 1,000 logs, with the first of each type and the last', async () => {
  const workers = Array.from({ length: 999 }, (_, n) => {
    const each = pod(`worker-${n}`, RUNNING);
    each.metadata.labels['training.kubeflow.org/replica-index'] = `${n}`;
    return each;
  });
  const pods = [...workers.reverse(), pod('master-0', RUNNING)];
  const { requests, logTails } = await gather(
    { object: job({ workers: 999 }), pods },
    () => `${NOW} step 1\n`,
  );
  const names = requests.map(({ name }) => name);
  expect([names.length, logTails.total, logTails.read.length]).toEqual([32, 1000, 32]);
  expect([names[0], names[1], names.at(-1)]).toEqual(['j-master-0', 'j-worker-0', 'j-worker-998']);
  expect(requests[0]).toMatchObject({
    container: 'pytorch',
    timestamps: true,
    tailLines: 10,
    limitBytes: PIECE,
  });
});

test('finds the end of an endless line, and keeps only plain text of it', async () => {
  const { requests, logTails } = await gather({ pods: [pod('master-0', RUNNING)] }, (_, { tailLines }) =>
    tailLines > 1 ? `${NOW} ${'\rold'.repeat(1e6)}` : `${NOW} ${'\r1/70'.repeat(3000)}\r\x1b[2J69/70\0`,
  );
  expect(requests).toHaveLength(2);
  expect(logTails.read[0]).toMatchObject({ isWhole: false, lines: [{ text: '69/70', isRedrawn: true }] });
});

test('gives up on a kubelet that does not answer, and keeps the other logs', async () => {
  const deadline = new AbortController();
  const timeout = jest.spyOn(AbortSignal, 'timeout').mockReturnValue(deadline.signal);
  const gathering = gather({ pods: withWorker(RUNNING) }, async (name, { signal }) => {
    if (name !== 'j-worker-1') return `${NOW} step 1\r\n`;
    await once(signal, 'abort');
    throw new TransportError('ABORT_ERR', true, 'aborted');
  });
  setImmediate(() => deadline.abort());
  const { logTails, unseen } = await gathering;
  expect(timeout.mock.calls).toEqual([[5000]]);
  expect(logTails.read.map(({ lines }) => lines)).toMatchObject(
    Array(2).fill([{ text: 'step 1', isRedrawn: false }]),
  );
  expect(unseen).toEqual([{ what: 'the log of j-worker-1', why: 'no answer in time' }]);
});

const CRASHING = Array.from({ length: 9 }, (_, n) => pod(`worker-${n}`, crashLooping({ exitCode: 1 })));

test('reads the previous logs of three crashing pods, unless the record has the error', async () => {
  const { requests, loggedErrors } = await gather({ pods: CRASHING }, () => 'no data\n');
  expect(requests).toMatchObject(Array(3).fill({ previous: true, limitBytes: 16 * PIECE }));
  expect(loggedErrors[0]).toMatchObject({ text: 'no data', pod: 'j-worker-0' });
  expect((await gather({ pods: CRASHING, record: { history: [repeat(1)] } }, () => '')).requests).toEqual([]);
});

test("does not take the kubelet's excuse for the program's error", async () => {
  const found = await gather(
    { pods: CRASHING },
    () => 'unable to retrieve container logs for containerd://1',
  );
  expect(found).toMatchObject({ loggedErrors: [], unseen: [{ what: 'the logs of 3 pods' }] });
});

test('tells kept logs that do not exist from those that cannot be read', async () => {
  const kept = async (configMap) =>
    (await gather({ pods: [], record: { history: [repeat(1)] } }, () => '', configMap)).keptAttempts;
  expect(await kept(() => ({ data: { 'attempt-1.worker-1.log': '', note: '' } }))).toEqual([1]);
  expect(await kept(() => undefined)).toEqual([]);
  expect(await kept(() => Promise.reject(new ApiError(403, 'Forbidden', 'no')))).toBeUndefined();
});
