import { expect, test } from '@jest/globals';
import { diagnoseCase, textOf } from '../diagnose.fixture.ts';
import { MPI_CASES } from './cases.fixture.ts';

test.each(MPI_CASES)('finds $cause when $when', ({ cause, says, not = 'undefined', ...situation }) => {
  const diagnosis = diagnoseCase(situation);
  expect(diagnosis.cause).toBe(cause);
  expect(textOf(diagnosis)).toMatch(says);
  expect(textOf(diagnosis)).not.toContain(not);
  // This version has neither restart policy.
  expect(textOf(diagnosis)).not.toMatch(/ExitCode|restartPolicy: Always/);
});
