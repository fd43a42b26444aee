import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from '@jest/globals';
import { webhookFlags } from '@muster/admission-webhook';
import { flag, parseFlags } from '@muster/controller-runtime';
import { shuffleFlags } from '@muster/rss-controller';
import { trainingFlags } from '@muster/training-job-controller';
import { brokenFlags } from './flags.fixture.ts';
import { readReleased, ROOT } from './released.fixture.ts';

const samplesOf = (app) => readReleased('flags').filter((sample) => sample.app === app);

describe.each([
  ['training-operator', trainingFlags],
  ['rss-operator', shuffleFlags],
  ['webhook-server', webhookFlags],
])('%s', (app, specs) => {
  test('reads every released flag as the release did, and has the same defaults', () => {
    expect(samplesOf(app).length).toBeGreaterThan(30);
    expect(brokenFlags(samplesOf(app), specs, parseFlags)).toEqual([]);
  });

  test('lists every released flag in the help of its build', async () => {
    const { stdout } = await promisify(execFile)(process.execPath, [
      join(ROOT, 'apps', app, 'dist/main.js'),
      '--help',
    ]);
    const released = samplesOf(app).flatMap(({ argv }) => /^--[\w-]+/.exec(argv[0] ?? '') ?? []);
    expect(stdout.match(/--[\w-]+/g)).toEqual(expect.arrayContaining([...released, '--help', '--version']));
  });
});

test('the check notices a flag that is gone, a choice that is gone and a changed default', () => {
  const { 'leader-elect': removed, ...others } = trainingFlags;
  const changed = {
    ...others,
    'zap-encoder': flag.choice({ help: '', choices: ['json'] }),
    'controller-threads': flag.integer({ help: '', default: 1 }),
  };
  expect(brokenFlags(samplesOf('training-operator'), changed, parseFlags)).toEqual(
    expect.arrayContaining([
      '--leader-elect is refused',
      '--zap-encoder=console is refused',
      'the default gives controller-threads the value 1, not 16',
    ]),
  );
});
