import { expect, test } from '@jest/globals';
import { trainingKinds } from '@muster/crd-schema';
import { defaultsReport } from './report.ts';

const KEY = 'muster/stall-timeout';
const ALL = trainingKinds.map(({ kind }) => kind);
const operator = (more = {}) => ({
  deployment: 'm/o',
  kinds: ALL,
  readsNamespaces: true,
  values: { [KEY]: '1h' },
  ...more,
});
const reportOf = (annotations, ...operators) =>
  defaultsReport([{ name: 'lab', annotations }], { operators, unseen: [] });

test("a namespace's value replaces the installation's, and is listed once for operators that share the kinds", () => {
  expect(reportOf({ [KEY]: 'off' }, ...ALL.map((kind) => operator({ kinds: [kind] }))).defaults).toEqual([
    { namespace: 'lab', key: KEY, value: 'off', source: 'namespace', overrides: '1h' },
  ]);
});

test("a runtime's defaults are listed in each namespace that can use it, and its mistakes once", () => {
  const runtimes = [
    { title: 'ClusterTrainingRuntime torch', annotations: { [KEY]: '5m', 'muster/backoff-limit': 'many' } },
    { title: 'TrainingRuntime own', namespace: 'b', annotations: { [KEY]: '6m' } },
  ];
  const { defaults, problems } = defaultsReport(
    [{ name: 'a' }, { name: 'b' }],
    { operators: [], unseen: [] },
    runtimes,
  );
  expect(
    defaults.map(({ namespace, source, runtime, value }) => [namespace, source, runtime, value]),
  ).toEqual([
    ['a', 'runtime', 'ClusterTrainingRuntime torch', '5m'],
    ['b', 'runtime', 'ClusterTrainingRuntime torch', '5m'],
    ['b', 'runtime', 'TrainingRuntime own', '6m'],
  ]);
  expect(problems).toEqual([
    { object: 'ClusterTrainingRuntime torch', message: expect.stringContaining('muster/backoff-limit') },
  ]);
});

test('a default that only the TrainJob operator has names that kind', () => {
  const operators = [operator({ values: {} }), operator({ kinds: ['TrainJob'] })];
  expect(reportOf({}, ...operators).defaults).toMatchObject([{ value: '1h', kinds: ['TrainJob'] }]);
});

test('operators that disagree each name their kinds', () => {
  const operators = [
    operator({ kinds: ['TFJob'] }),
    operator({ kinds: ['JAXJob'], values: { [KEY]: '2h' } }),
  ];
  expect(reportOf({}, ...operators).defaults).toMatchObject([
    { value: '1h', kinds: ['TFJob'] },
    { value: '2h', kinds: ['JAXJob'] },
  ]);
});

test("a namespace's value is unused where no operator reads it", () => {
  expect(reportOf({ [KEY]: '5m' }, operator({ readsNamespaces: false })).defaults).toMatchObject([
    { value: '1h', source: 'installation' },
    { value: '5m', unusedBecause: expect.stringContaining('--namespace-defaults=false') },
  ]);
  expect(reportOf({ [KEY]: '5m' }, operator({ namespace: 'other', problem: 'bad' }))).toMatchObject({
    defaults: [{ value: '5m', unusedBecause: 'no operator watches this namespace' }],
    problems: [],
  });
});
