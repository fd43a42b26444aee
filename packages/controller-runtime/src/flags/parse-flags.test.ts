import { expect, it } from '@jest/globals';
import { parseDuration } from '@muster/kubernetes-api';
import { flag } from './flag.ts';
import { helpText } from './help-text.ts';
import { parseFlags } from './parse-flags.ts';
import { serverFlags } from './server-flags.ts';
import { UsageError } from './usage-error.ts';

const specs = {
  ...serverFlags,
  'leader-elect': flag.boolean({ help: 'Elect.', default: true }),
  workers: flag.integer({ help: 'Workers.', min: 1, max: 64, default: 4 }),
  scheme: flag.list({ help: 'Kinds.', choices: ['TFJob', 'MPIJob'], default: ['TFJob'] }),
  tag: flag.list({ help: 'Tags.' }),
  period: flag.duration({ help: 'Period.', default: '2s' }),
  v: flag.ignored(),
  logtostderr: flag.ignored({ boolean: true }),
};

function values(line: string) {
  const parsed = parseFlags(specs, line.split(' ').filter(Boolean));
  if (parsed.kind !== 'run') throw new Error(`asked for ${parsed.kind}`);
  return parsed.values;
}

it('gives defaults, and undefined where there is none', () => {
  expect(values('')).toMatchObject({
    'metrics-bind-address': ':8080',
    'health-probe-bind-address': ':8081',
    'kube-api-qps': undefined,
    'kube-api-burst': undefined,
    scheme: ['TFJob'],
    tag: undefined,
    period: 2000,
  });
});

it.each([
  ['-workers 8', { workers: 8 }],
  ['-workers=8 --workers 9', { workers: 9 }],
  ['--kubeconfig=a=b --namespace=', { kubeconfig: 'a=b', namespace: '' }],
  ['--kube-api-qps -1 --context -x', { 'kube-api-qps': -1, context: '-x' }],
  ['--kube-api-qps=.5e1', { 'kube-api-qps': 5 }],
  ['--zap-devel -leader-elect=F', { 'zap-devel': true, 'leader-elect': false }],
  ['--zap-devel=1 --leader-elect=false --', { 'zap-devel': true, 'leader-elect': false }],
  ['--scheme mpijob --tag a -tag=b', { scheme: ['MPIJob'], tag: ['a', 'b'] }],
  ['--period 1h30m', { period: 5_400_000 }],
  ['-v 5 --logtostderr --workers=2', { workers: 2 }],
  ['--zap-log-level=3 --zap-encoder=JSON', { 'zap-log-level': 'debug', 'zap-encoder': 'json' }],
  ['--zap-log-level=Panic --zap-time-encoding=nanos', { 'zap-log-level': 'panic' }],
])('reads %s', (line, expected) => {
  expect(values(line)).toMatchObject(expected);
});

it.each([
  ['--wrokers=2', 'unknown flag --wrokers; did you mean --workers?'],
  ['--qps 5', 'unknown flag --qps; did you mean --kube-api-qps?'],
  ['--constructor', 'unknown flag --constructor; see --help'],
  ['--a\nb', 'unknown flag --a\\nb; see --help'],
  ['--workers=0', '--workers must be an integer of at least 1 and at most 64, not "0"'],
  ['--workers=1.5', '--workers must be an integer of at least 1 and at most 64, not "1.5"'],
  ['--kube-api-qps=', '--kube-api-qps must be a number, not ""'],
  ['--leader-elect=yes', '--leader-elect must be true or false, not "yes"'],
  ['--scheme=job', '--scheme must be one of TFJob, MPIJob, not "job"'],
  ['--period=-5s', '--period must be a duration such as 500ms, 90s or 1h30m, not "-5s"'],
  [
    '--zap-log-level=0',
    '--zap-log-level must be one of debug, info, warn, error, panic, or an integer above 0, not "0"',
  ],
  ['--namespace', '--namespace needs a value: a string'],
  ['--namespace -zap-devel', '--namespace needs a value: a string'],
  ['--leader-elect false', 'unexpected argument "false"; write --leader-elect=false'],
  ['-- -workers', 'unexpected argument "-workers"; only flags are accepted, see --help'],
])('refuses %j', (line, message) => {
  expect(() => values(line)).toThrow(new UsageError(message));
});

it.each([
  [['-h'], 'help'],
  [['--nonsense', '--help'], 'help'],
  [['-version'], 'version'],
  [['--context=--help'], 'run'],
])('takes %j as a request for %s', (argv, kind) => {
  expect(parseFlags(specs, argv).kind).toBe(kind);
});

it.each([
  ['0', 0],
  ['1.5h', 5_400_000],
  ['-1m.5s', -60_500],
  ['2000µs', 2],
  ...['', '5', 's', '1d', '1h 5m', '1s5', '1constructor'].map((text) => [text, undefined] as const),
])('reads the duration %j as %s', (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

it('describes every flag with its choices and default, within 100 columns', () => {
  const text = helpText({ name: 'widgets', summary: 'Runs widgets.', specs });
  expect(text).toContain(
    '  --scheme <name>\n      Kinds. May be repeated. One of TFJob, MPIJob. Default: TFJob\n',
  );
  expect(text).toContain('  --leader-elect\n      Elect. Default: true\n');
  expect(text.match(/^ {2}--/gm)).toHaveLength(Object.keys(specs).length + 2);
  expect(text).not.toMatch(/.{101}/);
});
