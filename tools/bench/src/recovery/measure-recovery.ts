import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BenchError } from '../bench-error.ts';
import type { Scope } from '../env/bench-env.ts';
import type { Sample } from '../measure/measures.ts';
import type { RecoveryContender } from './contender.ts';
import { hostPidOf } from './host-pid.ts';
import type { RecoveryEnv } from './recovery-env.ts';
import { type RankReport, untilReported } from './reports.ts';
import { RANKS, type Workload } from './workloads.ts';

/** The kubelet looks at its containers once a second. A kill after a fixed pause would always meet the same phase of that. */
const pauseMs = () => 1000 + Math.random() * 1000;

/** Starts a job, and kills its last rank this many times. It yields a sample for each recovery. */
export async function* measureRecoveries(
  env: RecoveryEnv,
  contender: RecoveryContender,
  workload: Workload,
  failures: number,
  scope: Scope,
): AsyncGenerator<Sample> {
  const { signal } = scope;
  const name = `job-${randomUUID().slice(0, 8)}`;
  const file = join(env.trials.onHost, name, 'reports');
  mkdirSync(join(env.trials.onHost, name));
  writeFileSync(file, '');
  const ranks = await contender.start(env, workload, name, scope);
  const reported = (event: RankReport['event'], attempt: number) =>
    untilReported(file, { event, attempt, ranks: RANKS }, signal).catch(async (error: unknown) => {
      if (!(error instanceof BenchError)) throw error;
      throw new BenchError(`${contender.name}: ${error.message}\n${(await ranks.describe?.()) ?? ''}`);
    });

  let before = await reported(workload.lastEvent, contender.firstAttempt);
  for (let failure = 1; failure <= failures; failure++) {
    await ranks.untilSettled();
    await sleep(pauseMs(), undefined, { signal });
    const pids = before.map(hostPidOf);
    const killedAt = Date.now() / 1000;
    for (const pid of pids.slice(-1)) process.kill(pid, 'SIGKILL');

    const attempt = contender.firstAttempt + failure;
    const running = await reported('runs', attempt);
    if (pids.some((pid) => existsSync(`/proc/${pid}`)))
      throw new BenchError(
        `${contender.name} started attempt ${attempt} while a process of the last was left`,
      );
    const last = await reported(workload.lastEvent, attempt);
    const secondsUntil = (reports: RankReport[]) => Math.max(...reports.map(({ at }) => at)) - killedAt;
    const kept = running.filter(({ rank, podUid }) => podUid !== '' && podUid === before[rank]?.podUid);
    yield {
      seconds: secondsUntil(running),
      stepSeconds: workload.lastEvent === 'steps' ? secondsUntil(last) : undefined,
      podsKept: kept.length,
    };
    before = last;
  }
}
