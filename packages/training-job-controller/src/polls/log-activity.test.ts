import { describe, expect, test } from '@jest/globals';
import { logActivity } from './log-activity.ts';

const query = {
  namespace: 'n',
  seconds: 60,
  pods: Array.from({ length: 1000 }, (_, index) => ({ name: `p${index}`, container: 'c' })),
};

async function readLogs(logOf, previous) {
  const asked = [];
  const client = {
    async *logs({ name }) {
      asked.push(name);
      yield* logOf(name);
    },
  };
  return { value: await logActivity.read(query, { client, previous }), asked };
}

test('a healthy job of a thousand replicas costs one request, whichever of them logs', async () => {
  const onlyOne = (name) => (name === 'p700' ? [Buffer.from('x')] : []);
  const { value } = await readLogs(onlyOne);
  expect(await readLogs(onlyOne, value)).toEqual({ value: { kind: 'active', pod: 'p700' }, asked: ['p700'] });
});

test('silence is declared only after every log has been read', async () => {
  const { value, asked } = await readLogs(() => []);
  expect([value, asked.length]).toEqual([{ kind: 'silent' }, 1000]);
});

test('one log that cannot be read does not count as silence', async () => {
  const { value } = await readLogs((name) => {
    if (name === 'p999') throw new Error('the kubelet is away');
    return [];
  });
  expect(value).toEqual({ kind: 'unreadable', problem: 'the kubelet is away' });
});

describe('when the pod that logged last has nothing recent', () => {
  const read = (previous, older = []) => {
    const client = {
      async *logs(_, { sinceSeconds }) {
        if (sinceSeconds === undefined) yield* older;
      },
    };
    return logActivity.read(query, { client, previous });
  };

  test('a log that has just been rotated does not count as silence until it has been empty for the whole timeout', async () => {
    const first = await read({ kind: 'active', pod: 'p0' });
    expect([first, await read(first)]).toEqual([
      { kind: 'active', pod: 'p0', emptySince: expect.any(Number) },
      first,
    ]);
    expect(await read({ ...first, emptySince: Date.now() - 60_000 })).toEqual({ kind: 'silent' });
  });

  test('a log with older lines is silent at once', async () => {
    expect(await read({ kind: 'active', pod: 'p0' }, [Buffer.from('x')])).toEqual({ kind: 'silent' });
  });
});
