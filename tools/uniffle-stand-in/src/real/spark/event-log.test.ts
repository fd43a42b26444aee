import { expect, test } from '@jest/globals';
import { parseEventLog } from './event-log.ts';

const submitted = (attempt: number) => ({
  Event: 'SparkListenerStageSubmitted',
  'Stage Info': { 'Stage Attempt ID': attempt },
});
const task = (type: string, stage: number, end: object = { Reason: 'Success' }) => ({
  Event: 'SparkListenerTaskEnd',
  'Task Type': type,
  'Stage ID': stage,
  'Task End Reason': end,
});
const parse = (...events: object[]) => parseEventLog(events.map((event) => JSON.stringify(event)).join('\n'));

test('a second attempt of a stage is a retry, and so is a second stage that writes the shuffle', () => {
  const first = [submitted(0), task('ShuffleMapTask', 0), task('ShuffleMapTask', 0), task('ResultTask', 1)];
  expect(parse(...first).stageRetries).toBe(0);
  expect(parse(...first, submitted(1)).stageRetries).toBe(1);
  expect(parse(...first, submitted(0), task('ShuffleMapTask', 2)).stageRetries).toBe(1);
});

test("a fetch failure is counted in Spark's form and in Uniffle's, and no other failure is", () => {
  const thrown = (name: string) => ({ Reason: 'ExceptionFailure', 'Full Stack Trace': `${name}: failed` });
  const ends = [{ Reason: 'FetchFailed' }, thrown('RssFetchFailedException'), thrown('PythonException')];
  expect(parse(...ends.map((end) => task('ResultTask', 1, end)))).toMatchObject({
    fetchFailures: 2,
    failedTasks: 3,
  });
});
