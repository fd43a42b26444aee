import { loopback } from '../network.ts';
import { isLoopback } from '../send.ts';
import {
  coordinatorControls,
  type CoordinatorControls,
  serverControls,
  type ServerControls,
} from './controls.ts';
import { type CoordinatorOptions, runCoordinator, type Running } from './coordinator.ts';
import { type RunningServer, runServer, type ServerOptions } from './server.ts';

export interface Coordinator extends Running, CoordinatorControls {}

export interface Server extends RunningServer, ServerControls {}

export async function startCoordinator(options: CoordinatorOptions): Promise<Coordinator> {
  requireLoopback(options.ip);
  const running = await runCoordinator(options);
  return { ...running, ...coordinatorControls(loopback, running.rpcAddress) };
}

/** It never asks DNS: a name in the quorum is reached only if `resolve` puts it on loopback. */
export async function startServer(options: ServerOptions): Promise<Server> {
  requireLoopback(options.ip);
  const resolve = async (host: string) => [(await options.resolve?.(host)) ?? host].find(isLoopback);
  const running = await runServer({ ...options, resolve });
  return { ...running, ...serverControls(loopback, running.rpcAddress) };
}

function requireLoopback(ip: string): void {
  if (!isLoopback(ip)) throw new Error(`In-process, the stand-in listens only in 127.0.0.0/8, not on ${ip}`);
}
