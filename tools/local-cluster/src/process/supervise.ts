import type { Daemon, ProcessScope } from './process-scope.ts';
import type { Exit } from './spawn-child.ts';

export interface Operator {
  readonly pid: number;
  /** Ends in `/metrics`. */
  readonly metricsUrl: string;
  /** Add `/readyz` or `/healthz`. */
  readonly probeUrl: string;
  readonly exited: Promise<Exit>;
  /** Everything that it has written so far. It still works after the operator has ended. */
  logs(): string;
  /** SIGTERM, and SIGKILL if that has not worked in 30 seconds. */
  stop(): Promise<Exit>;
  /** SIGKILL. */
  kill(): Promise<Exit>;
}

interface SuperviseOptions {
  readonly name: string;
  /** `metrics` and `probes` are each `host:port`. */
  readonly metrics: string;
  readonly probes: string;
  readonly waitForReady: boolean;
  readonly signal: AbortSignal | undefined;
}

/** Waits until the daemon answers `/readyz`. When the daemon ends, its scope is closed. */
export async function superviseOperator(
  scope: ProcessScope,
  daemon: Daemon,
  { name, metrics, probes, waitForReady, signal }: SuperviseOptions,
): Promise<Operator> {
  let finalLog: string | undefined;
  const exited = daemon.exited.then(async (exit) => {
    finalLog = daemon.log();
    await scope.close();
    return exit;
  });
  const kill = () => daemon.kill().then(() => exited);
  try {
    if (waitForReady) await scope.waitFor(name, () => isReady(`http://${probes}/readyz`), signal);
  } catch (error) {
    await kill();
    throw error;
  }
  return {
    pid: daemon.child.pid ?? NaN,
    metricsUrl: `http://${metrics}/metrics`,
    probeUrl: `http://${probes}`,
    exited,
    logs: () => finalLog ?? daemon.log(),
    kill,
    stop() {
      daemon.child.kill('SIGTERM');
      const timer = setTimeout(kill, 30_000);
      return exited.finally(() => clearTimeout(timer));
    },
  };
}

async function isReady(url: string): Promise<true> {
  const response = await fetch(url, { signal: AbortSignal.timeout(5_000) });
  const body = await response.text();
  if (!response.ok) throw new Error(body.trim());
  return true;
}
