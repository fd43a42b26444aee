import { expect, test } from '@jest/globals';
import { reportLines } from './takeover.ts';

const JOB = 'PyTorchJob team/mnist';
const SHUFFLE = 'RemoteShuffleService spark/demo';

test.each([
  ['takeover', [JOB, SHUFFLE, 'RemoteShuffleService spark/other'], 1],
  ['takeover', [JOB], 0],
  ['rollback', [SHUFFLE], 0],
])('a %s of %j mentions the label on coordinator pods in %i lines', (direction, subjects, count) => {
  const workloads = subjects.map((subject) => ({ subject, writes: [], coordinators: [] }));
  const lines = reportLines({ direction, old: [], muster: [], steps: [], workloads, findings: [] }, true);
  expect(lines.filter((line) => JSON.stringify(line).includes('muster/managed-by'))).toHaveLength(count);
});
