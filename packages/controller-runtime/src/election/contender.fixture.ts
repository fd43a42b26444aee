import { once } from 'node:events';
import { sleep } from '../clock.ts';
import { recordingLog } from '../logging/log.fixture.ts';
import { ManualClock } from '../manual-clock.ts';
import { LeaseServer, type Link } from './lease-server.fixture.ts';
import { type ElectionOptions, runElected, type Leadership } from './run-elected.ts';

interface ContenderOptions extends Partial<ElectionOptions> {
  readonly failures?: Link['failures'];
  /** How long `lead` goes on after its leadership's signal. */
  readonly drainMs?: number;
  readonly lead?: (leadership: Leadership) => Promise<void>;
}

/** A Lease, a clock, and a way to start contenders for it. */
export function electionEnv() {
  const clock = new ManualClock(Date.UTC(2025, 0, 1));
  const server = new LeaseServer(clock);

  function contend(identity: string, { failures, drainMs = 0, lead, ...options }: ContenderOptions = {}) {
    const link = server.connect();
    Object.assign(link.failures, failures);
    const stop = new AbortController();
    const log = recordingLog();
    const changes: string[] = [];
    const seen: { leadership?: Leadership; outcome?: unknown } = {};
    const settle = (outcome: unknown) => (seen.outcome = outcome);
    const onChange = (leading: boolean) => changes.push(`${leading}@${clock.elapsed()}`);
    void runElected(
      {
        client: link.client,
        namespace: 'ops',
        name: 'lock',
        identity,
        clock,
        log,
        signal: stop.signal,
        onChange,
        ...options,
      },
      async (leadership) => {
        seen.leadership = leadership;
        if (lead) return lead(leadership);
        await once(leadership.signal, 'abort');
        if (drainMs > 0) await sleep(clock, drainMs);
      },
    ).then(settle, settle);
    return { link, stop, log, changes, seen };
  }

  return { clock, server, contend };
}
