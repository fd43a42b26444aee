import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { promisify } from 'node:util';
import { beforeAll, expect, test } from '@jest/globals';
import { releasedPath, ROOT } from './released.fixture.ts';

/** The differences that docs/compatibility.md lists as exceptions. */
const ACCEPTED = {
  '@muster/crd-schema':
    /^TrainingKind: .*'apiVersion'.*Type 'string' is not assignable to type '"kubeflow.org\/v1"'\.$/s,
};

let problems;
beforeAll(async () => {
  const argv = ['--import=tsx', 'test/compatibility/check-api.ts'];
  problems = JSON.parse((await promisify(execFile)(process.execPath, argv, { cwd: ROOT })).stdout);
}, 600_000);

const problemsUnder = (prefix) => Object.entries(problems).filter(([title]) => title.startsWith(prefix));

test.each(readdirSync(releasedPath('api')).map((file) => `@muster/${file.replace('.generated.txt', '')}`))(
  '%s has every released export, with a type that released programs can use',
  (name) => expect(problems[name].filter((problem) => !ACCEPTED[name]?.test(problem))).toEqual([]),
);

test("Kubernetes' types and those of the npm package kubernetes-types can be used in each other's place", () => {
  expect(problemsUnder('kubernetes-types/').length).toBeGreaterThanOrEqual(10);
  expect(problemsUnder('kubernetes-types/').flatMap(([, found]) => found)).toEqual([]);
});

test('the released examples compile', () => {
  expect(problemsUnder('programs/').length).toBeGreaterThanOrEqual(5);
  expect(problemsUnder('programs/').filter(([, found]) => found.length > 0)).toEqual([]);
});

test('the check notices a lost export, a changed parameter or result, a new required member and a lost optional one', () => {
  expect(problems['an invented release']).toEqual([
    expect.stringContaining("has no exported member 'removedFunction'"),
    expect.stringMatching(/^isTerminating: .*'string' is not assignable to type 'Child'/s),
    expect.stringMatching(/^replicaTypeOf: .*'undefined' is not assignable to type 'string'/s),
    expect.stringMatching(/^Owner: .*missing the following properties/),
    'ReplicaCount.removedOption is gone',
  ]);
});
