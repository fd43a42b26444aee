import { exposePort, onNetworkOf } from '../node/visit.ts';
import { freePort } from '../process/free-port.ts';
import { Sandbox } from '../process/sandbox.ts';
import type { Command, Exit } from '../process/tether.ts';
import { appCommand } from './apps.ts';

/** A cluster will do. */
export interface OperatorTarget {
  readonly kubeconfig: string | undefined;
  /** A full node's. The program then runs on its network, where pod and Service addresses answer. */
  readonly pid?: number | undefined;
}

export interface OperatorOptions {
  /** `training-operator` by default. */
  readonly app?: 'training-operator' | 'rss-operator' | 'webhook-server';
  /** Added after our own flags. */
  readonly args?: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  /** Runs the bundle with something else than this Node, such as `['deno', 'run', '-A']`. */
  readonly runtime?: Command;
  /** On by default. Turn it off for an operator that is not meant to become ready. */
  readonly waitForReady?: boolean;
  readonly signal?: AbortSignal;
}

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

/**
 * Runs a built operator on this machine. Without a `kubeconfig` it finds the user's own, which
 * only `npm start -- --context` may ask for.
 */
export async function startOperator(
  { kubeconfig, pid }: OperatorTarget,
  { app = 'training-operator', args = [], env, runtime, waitForReady = true, signal }: OperatorOptions = {},
): Promise<Operator> {
  const [node, ...bundle] = appCommand(app);
  // The training operator talks only to the API server, which answers on the host too.
  const nodePid = app === 'training-operator' ? undefined : pid;
  const port = await freePort();
  const probes = `127.0.0.1:${port}`;
  // One port for both spares a second pair of relays.
  const metrics = nodePid === undefined ? `127.0.0.1:${await freePort()}` : probes;
  const place = (command: Command): Command =>
    nodePid === undefined ? command : onNetworkOf(nodePid, command);
  const sandbox = new Sandbox();
  if (nodePid !== undefined) exposePort(sandbox, nodePid, port);
  const daemon = sandbox.start(
    app,
    place([
      ...(runtime ?? [node]),
      ...bundle,
      ...(kubeconfig === undefined ? [] : [`--kubeconfig=${kubeconfig}`]),
      `--metrics-bind-address=${metrics}`,
      `--health-probe-bind-address=${probes}`,
      ...args,
    ]),
    kubeconfig === undefined ? { ...process.env, ...env } : { PATH: process.env.PATH, ...env },
  );
  let lastWords: string | undefined;
  const exited = daemon.exited.then(async (exit) => {
    lastWords = daemon.log();
    await sandbox.close();
    return exit;
  });
  const kill = () => daemon.kill().then(() => exited);
  try {
    if (waitForReady) await sandbox.waitFor(app, () => isReady(`http://${probes}/readyz`), signal);
  } catch (error) {
    await kill();
    throw error;
  }
  return {
    pid: daemon.child.pid ?? NaN,
    metricsUrl: `http://${metrics}/metrics`,
    probeUrl: `http://${probes}`,
    exited,
    logs: () => lastWords ?? daemon.log(),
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
