import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { JOB_DEFAULT_KEYS, readJobDefaults, RULE_REASONS } from '@muster/crd-schema';
import { parseFlags } from '@muster/controller-runtime';
import { parseJobDefaults, trainingFlags } from '@muster/training-job-controller';
import fc from 'fast-check';
import { parse, stringify } from 'yaml';
import { CHART, templateChart } from './helm.ts';
import { render } from './rendered.fixture.ts';

const directory = mkdtempSync(join(tmpdir(), 'muster-job-defaults-'));
afterAll(() => rmSync(directory, { recursive: true }));

/** The chart's problem with each key and text. A chart of only these checks answers for all in one run of Helm. */
async function problemsOf(cases: readonly (readonly [string, string])[]): Promise<string[]> {
  mkdirSync(join(directory, 'templates'));
  for (const file of ['Chart.yaml', 'templates/_job-defaults.tpl', 'files/job-defaults.generated.json'])
    cpSync(join(CHART, file), join(directory, file));
  const template = `{{- $forms := .Files.Get "files/job-defaults.generated.json" | fromJson }}
problems:
{{- range .Values.cases }}
- {{ include "muster.jobDefaultProblem" (list (get $forms (first .)) (last . | b64dec)) | b64enc | quote }}
{{- end }}`;
  writeFileSync(join(directory, 'templates/cases.yaml'), template);
  const values = { cases: cases.map(([key, text]) => [key, Buffer.from(text).toString('base64')]) };
  const { problems } = parse(await templateChart({ chart: directory, values }));
  return problems.map((problem: string) => Buffer.from(problem, 'base64').toString());
}

const joined = (...parts: string[]) =>
  fc.array(fc.constantFrom(...parts), { maxLength: 5 }).map((some) => some.join(''));
const term = fc.tuple(
  fc.constantFrom('0', '1', '30', '1.5', '.5', '2.', '0.0000000001', '999', '007', '2562047', '2562048', ''),
  fc.constantFrom('ns', 'us', 'µs', 'μs', 'ms', 's', 'm', 'h', 'h', 'min', 'd', ''),
);
const duration = fc
  .tuple(fc.constantFrom('', '', '', '+', '-'), fc.array(term, { minLength: 1, maxLength: 2 }))
  .map(([sign, terms]) => sign + terms.flat().join(''));
const WORDS = [
  'off',
  'Off',
  'pod',
  'job',
  'fail',
  'report',
  'main-container',
  'default',
  'all-replicas',
  'per-replica',
  'per-job',
  'recreate',
  'in-place',
  'SIGUSR1',
  'USR2',
  'usr1',
  'SIGSIGINT',
  'SIGKILL',
];
const EDGES = [
  'All',
  'Running',
  'None',
  'none',
  '',
  '0',
  '-0',
  '0s',
  '1',
  '999999999',
  '1000000000',
  '999ms',
  '1s',
  'job\n',
];
const LONG = ['x'.repeat(200), 'x'.repeat(201), 'é'.repeat(200), '🙂'.repeat(100), '🙂'.repeat(101)];
const text = fc.oneof(
  duration,
  duration,
  joined('0', '1', '9', '-', ' ', '\n', '\u00a0', '\ufeff', '\u0085', 'é', 's', '.'),
);

/** Mostly a valid value, so that many lists have exactly one mistake. */
const mostly = (good: unknown[], bad: unknown[]) =>
  fc.oneof({ weight: 12, arbitrary: fc.constantFrom(...good) }, fc.constantFrom(...bad));
const listOf = (good: unknown[], bad: unknown[]) =>
  fc.oneof(
    { weight: 12, arbitrary: fc.array(mostly(good, bad), { minLength: 1, maxLength: 2 }) },
    fc.constantFrom([], null, 1),
  );
const rule = fc.record(
  {
    action: mostly(['Fail', 'Restart', 'RestartFree'], ['fail', null, 1, ['Fail']]),
    exitCodes: listOf(
      [0, 137, -1, 4294967295, '128-255', '-1-3', '7', '08-9'],
      ['9-1', '1-', 1.5, 'x', null, 1e10, [1]],
    ),
    reasons: listOf([...RULE_REASONS], ['evicted', 1, null]),
    replicaTypes: listOf(['Worker', 'no'], [1, null, {}]),
  },
  { requiredKeys: ['action'] },
);
const rules = fc
  .tuple(
    fc.array(
      fc.oneof(
        { weight: 15, arbitrary: rule },
        fc.constantFrom({}, 'Fail', { action: 'Fail', reason: ['Error'] }),
      ),
      { maxLength: 2 },
    ),
    fc.boolean(),
  )
  .map(([list, asYaml]) => (asYaml ? stringify(list) : JSON.stringify(list)));

test('the chart accepts exactly the defaults that the operator does', async () => {
  const many = (count: number) => JSON.stringify(Array.from({ length: count }, () => ({ action: 'Fail' })));
  const cases = [
    ...JOB_DEFAULT_KEYS.flatMap((key, seed) =>
      [...WORDS, ...EDGES, ...LONG, ...fc.sample(text, { seed, numRuns: 150 })].map(
        (each) => [key, each] as const,
      ),
    ),
    ...[
      many(50),
      many(51),
      '{action: Fail}',
      '[',
      '# none',
      'null',
      '\u0085',
      '\u2028',
      '\n\ufeff',
      '- action: Fail\u0085',
      '# \u2029 text',
      ...fc.sample(rules, { seed: 1, numRuns: 400 }),
    ].map((each) => ['muster/failure-rules', each] as const),
  ];
  const problems = await problemsOf(cases);
  const isAccepted = cases.map(([key, each]) => readJobDefaults({ [key]: each }).problems.length === 0);
  expect(cases.filter((_, at) => isAccepted[at] !== (problems[at] === ''))).toEqual([]);
  for (const key of JOB_DEFAULT_KEYS)
    expect(new Set(isAccepted.filter((_, at) => cases[at]?.[0] === key))).toEqual(new Set([true, false]));
});

test.each(['helm', 'helm3'] as const)('%s gives the operator what a values file means', async (helm) => {
  const file = join(directory, 'values.yaml');
  writeFileSync(
    file,
    `trainingOperator:
  env: [{name: GRACE, value: 5m}]
  jobDefaults:
    muster/stall-timeout: off
    muster/backoff-limit: 1000000
    muster/ttl-after-finished: 0
    muster/active-deadline: 1h30m
    muster/lost-node-grace: $(GRACE)
    muster/failure-rules: [{action: Fail, exitCodes: [1, 128-255]}]`,
  );
  const { argsOf } = await render({}, { helm, args: [`--values=${file}`] });
  const args = argsOf('muster-training-operator').map((arg) => arg.replace('$(GRACE)', '5m'));
  expect(parseJobDefaults(parseFlags(trainingFlags, args).values['job-default'])).toEqual({
    'muster/stall-timeout': 'off',
    'muster/backoff-limit': '1000000',
    'muster/ttl-after-finished': '0',
    'muster/active-deadline': '1h30m',
    'muster/lost-node-grace': '5m',
    'muster/failure-rules': '[{"action":"Fail","exitCodes":[1,"128-255"]}]',
  });
});
