import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { annotated } from '../../recovery/recovery.fixture.ts';
import { mpi } from './mpi.ts';

const scratch = mkdtempSync(join(tmpdir(), 'kubexec-'));
afterAll(() => rmSync(scratch, { recursive: true }));

/**
 * Runs the script with a kubectl that prints the arguments of `exec`, and answers each `get` with the next of
 * `answers`, where `fail` stands for no answer. Each sleep prints `slept`, and takes 25 seconds.
 */
function kubexec({
  Worker = 1,
  spec = {},
  words = ['true'],
  answers = [],
  variables = {},
  annotations = {},
}) {
  const folder = mkdtempSync(join(scratch, 'launcher-'));
  const kubectl = `[ "$1" = exec ] && exec printf '%s\\n' "$@"
    answer=$(sed -n "$((SLEPT + 1))p" answers); [ "$answer" != fail ] && echo "$answer"`;
  writeFileSync(join(folder, 'kubectl'), `#!/bin/sh\n${kubectl}\n`, { mode: 0o755 });
  writeFileSync(join(folder, 'answers'), answers.join('\n'));
  const clock =
    'export SLEPT=0; sleep() { echo slept; SLEPT=$((SLEPT + 1)); }; date() { echo $((SLEPT * 25)); }\n';
  const script = annotated(mpi, { Launcher: 1, Worker }, annotations, spec).get('configmaps', 'j-config')
    .data['kubexec.sh'];
  const args = ['-c', clock + script.replaceAll('/opt/kube', '.'), 'kubexec.sh', 'j-worker-0', ...words];
  const env = { PATH: process.env.PATH, ...variables };
  return execFileSync('sh', args, { cwd: folder, env, encoding: 'utf8', stdio: 'pipe' })
    .trimEnd()
    .split('\n');
}

test("hands kubectl one command, and keeps the container's name as text", () => {
  const mainContainer = "a'; echo $(id) '";
  expect(kubexec({ spec: { mainContainer }, words: ['orted', '-x "1  2" $HOME *'] })).toEqual([
    'exec',
    'j-worker-0',
    '--container',
    mainContainer,
    '--',
    '/bin/sh',
    '-c',
    'orted -x "1  2" $HOME *',
  ]);
});

test.each([
  ['first', undefined, undefined],
  ['second', 'second', undefined],
  ['first', 'injected-proxy', undefined],
  ['first', 'second', 'first'],
])(
  'names the container %s, given the default container %s and mainContainer %s',
  (name, annotated, mainContainer) => {
    const Worker = {
      metadata: { annotations: annotated ? { 'kubectl.kubernetes.io/default-container': annotated } : {} },
      pod: { containers: ['first', 'second'].map((name) => ({ name, image: 'train' })) },
    };
    expect(kubexec({ Worker, spec: mainContainer ? { mainContainer } : {} }).slice(2, 4)).toEqual([
      '--container',
      name,
    ]);
  },
);

test.each([
  ['not at all for its own container', ['proxy=true mpi=false'], 0],
  ['for the API server, and then for a sidecar', ['fail', 'proxy=false mpi=true', 'proxy=true mpi=true'], 2],
  ['no longer than a minute', Array(9).fill('proxy=false'), 3],
])('waits %s', (_, answers, sleeps) => {
  expect(kubexec({ answers }).slice(0, sleeps + 1)).toEqual([...Array(sleeps).fill('slept'), 'exec']);
});

test("passes on the launcher's attempt if the job restarts in place", () => {
  const variables = { MUSTER_ATTEMPT: '3' };
  const annotations = { 'restart-strategy': 'in-place' };
  expect(kubexec({ variables, annotations }).at(-1)).toBe('export MUSTER_ATTEMPT=3; true');
  expect([kubexec({ variables }).at(-1), kubexec({ annotations }).at(-1)]).toEqual(['true', 'true']);
});

const self = hostname();
test.each([
  [`--upstream-host ${self} --name ${self}`, `--upstream-host 10.0.0.7 --name ${self}`],
  [`--control-port ${self}:4097`, '--control-port 10.0.0.7:4097'],
  [`--upstream-host ${self}.chosen`, `--upstream-host ${self}.chosen`],
])("replaces only the launcher's own name as the host to connect back to (case %#)", (given, sent) => {
  const words = given.split(' ');
  expect(kubexec({ words, variables: { MUSTER_LAUNCHER_IP: '10.0.0.7' } }).at(-1)).toBe(sent);
  // A launcher that an earlier operator created gets the new script, but lacks the variable.
  expect(kubexec({ words }).at(-1)).toBe(given);
});
