import { readFile, rm } from 'node:fs/promises';
import type { Profiler } from 'node:inspector';
import { basename, dirname } from 'node:path';
import type { Command } from '@muster/local-cluster';
import { BenchError } from '../bench-error.ts';
import { ON_NODE, type RunningOperator } from '../contenders/operators.ts';
import { type ProfileSummary, summariseProfile } from '../report/profile.ts';

/** Starts the operator with this runtime, calls `onBegin` as the clock starts, and resolves once the work is done. */
export type ProfiledTrial = (runtime: Command, onBegin: () => void) => Promise<RunningOperator>;

/** Runs Muster on Node under V8's profiler. The profiler slows it down, so this trial's figures are not kept. */
export async function profileOperator(file: string, trial: ProfiledTrial): Promise<ProfileSummary> {
  console.error('  one more trial of muster, for its profile');
  await rm(file, { force: true });
  const flags = ['--cpu-prof', `--cpu-prof-dir=${dirname(file)}`, `--cpu-prof-name=${basename(file)}`];
  let beganAt = NaN;
  const operator = await trial([...ON_NODE.runtime, ...flags], () => {
    beganAt = Number(process.hrtime.bigint() / 1000n);
  });
  // Node writes the profile as it exits, so the operator is stopped and not killed.
  if ((await operator.stop()).code !== 0)
    throw new BenchError(
      `The operator did not stop cleanly, so there is no profile: ${await operator.exitCause}`,
    );
  return summariseProfile(file, JSON.parse(await readFile(file, 'utf8')) as Profiler.Profile, beganAt);
}
