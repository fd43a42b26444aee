import { describe, expect, test } from '@jest/globals';
import { fromEveryRank, parseReports } from './reports.ts';

const runs = (at: number, rank: number, attempt: number) => `runs ${at} ${rank} ${attempt} 1 pid:[4] uid\n`;
const secondAttempt = (...lines: string[]) =>
  fromEveryRank(parseReports(lines.join('')), { event: 'runs', attempt: 2, ranks: 2 })?.map(({ at }) => at);

describe('the reports of a recovery', () => {
  test('are complete once every rank runs the new attempt', () => {
    expect(secondAttempt(runs(1, 0, 1), runs(1, 1, 1), runs(5.25, 1, 2), runs(6, 0, 2))).toEqual([6, 5.25]);
  });

  test('do not count a rank that runs the old attempt again', () => {
    expect(secondAttempt(runs(1, 0, 1), runs(1, 1, 1), runs(2, 1, 1), runs(3, 0, 2))).toBeUndefined();
  });

  test('do not count a line that is half written', () => {
    expect(secondAttempt(runs(3, 0, 2), runs(4, 1, 2).trimEnd())).toBeUndefined();
  });

  test('fail the run if one kill led to two restarts', () => {
    expect(() => secondAttempt(runs(3, 0, 2), runs(4, 0, 3))).toThrow('went past attempt 2');
  });

  test('fail the run if a rank was not told its attempt', () => {
    expect(() => secondAttempt('runs 3 0  1 pid:[4] uid\n')).toThrow('A rank reported');
  });
});
