import { expect, test } from '@jest/globals';
import { klogFlags, withVerbosity } from './klog-flags.ts';
import { parseFlags } from './parse-flags.ts';
import { serverFlags } from './server-flags.ts';

test.each([
  [[], undefined],
  [['--v=3'], undefined],
  [['-v', '4'], 'debug'],
  [['--v=5', '--zap-log-level=warn'], 'warn'],
  [['-logtostderr', '--alsologtostderr=false', '--log_dir', '/logs', '--vmodule=a=2'], undefined],
])('the command line %j logs at the level %s', (argv, level) => {
  const parsed = parseFlags({ ...serverFlags, ...klogFlags }, argv);
  if (parsed.kind !== 'run') throw new Error(parsed.kind);
  expect(withVerbosity(parsed.values)['zap-log-level']).toBe(level);
});
