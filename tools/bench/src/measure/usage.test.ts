import { expect, test } from '@jest/globals';
import { parseUsage } from './usage.ts';

const STAT = '42 (a (b) c) S 1 42 42 0 -1 4194304 900 0 0 0 130 20 7 9 20 0 11 0';

test('CPU is user and system time without children, and memory is the high-water mark', () => {
  const status = 'VmPeak:\t 900000 kB\nVmHWM:\t  102400 kB\nVmRSS:\t   51200 kB\n';
  expect(parseUsage(STAT, status)).toEqual({ cpuSeconds: 1.5, peakMiB: 100, residentMiB: 50 });
});

test('a process with no high-water mark is not measured', () => {
  expect(parseUsage(STAT, 'State:\tZ (zombie)\n')).toBeUndefined();
});
