import { exposePort, onNetworkOf } from '../node/host-access.ts';
import { freePort } from '../process/free-port.ts';
import { ProcessScope } from '../process/process-scope.ts';
import { type Operator, superviseOperator } from '../process/supervise.ts';
import type { Command } from '../process/spawn-child.ts';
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
  const scope = new ProcessScope();
  if (nodePid !== undefined) exposePort(scope, nodePid, port);
  const daemon = scope.start(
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
  return superviseOperator(scope, daemon, { name: app, metrics, probes, waitForReady, signal });
}
