import { exposePort, onNetworkOf } from '../node/host-access.ts';
import { freePort } from '../process/free-port.ts';
import { ProcessScope } from '../process/process-scope.ts';
import { type Operator, superviseOperator } from '../process/supervise.ts';
import type { Command } from '../process/spawn-child.ts';
import { appCommand } from './apps.ts';

/** Where an operator runs. A `Cluster` or a `NodeCluster` can be passed as it is. */
export interface OperatorTarget {
  readonly kubeconfig: string | undefined;
  /** The pid of a full node. The program then runs in the node's network, where it can reach pods and Services. */
  readonly pid?: number | undefined;
}

export interface OperatorOptions {
  /** `training-operator` by default. */
  readonly app?: 'training-operator' | 'trainjob-operator' | 'rss-operator' | 'webhook-server';
  /** The folder of the checkout whose build to run. This one by default. */
  readonly checkout?: string;
  /** Added after our own flags. */
  readonly args?: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  /** Runs the bundle with another runtime than this Node, such as `['deno', 'run', '-A']`. */
  readonly runtime?: Command;
  /** On by default. Turn it off for an operator that is not meant to become ready. */
  readonly waitForReady?: boolean;
  readonly signal?: AbortSignal;
}

/**
 * Runs a built operator on this machine. Without a `kubeconfig` it uses the user's own; only
 * `npm start -- --context` may do that.
 */
export async function startOperator(
  { kubeconfig, pid }: OperatorTarget,
  {
    app = 'training-operator',
    checkout,
    args = [],
    env,
    runtime,
    waitForReady = true,
    signal,
  }: OperatorOptions = {},
): Promise<Operator> {
  const [node, ...bundle] = appCommand(app, checkout);
  // The operators of jobs talk only to the API server, which is reachable from the host too.
  const nodePid = app === 'training-operator' || app === 'trainjob-operator' ? undefined : pid;
  const port = await freePort();
  const probes = `127.0.0.1:${port}`;
  // In a node every port needs a pair of relays to the host, so metrics and probes share one port there.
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
