import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { afterEach } from '@jest/globals';
import { appCommand } from '@muster/local-cluster';

export const DENO = [createRequire(import.meta.url).resolve('deno/bin.cjs'), 'run', '-A', '--no-lock'];

const cleanUps: (() => void)[] = [];
afterEach(() => cleanUps.splice(0).forEach((cleanUp) => cleanUp()));

/** Starts the built plugin with no kubeconfig but this one. */
export function startPlugin(kubeconfig: string, args: readonly string[], runtime: readonly string[] = []) {
  const [node, ...bundle] = appCommand('kubectl-muster');
  const env = { ...process.env, KUBECONFIG: kubeconfig, DENO_NO_UPDATE_CHECK: '1' };
  const child = spawn(node, [...runtime, ...bundle, ...args], { env });
  cleanUps.push(() => child.kill());
  const seen = { out: '', err: '' };
  child.stdout.on('data', (chunk) => (seen.out += chunk));
  child.stderr.on('data', (chunk) => (seen.err += chunk));
  const ended = once(child, 'close').then(([code, signal]) => ({ ...seen, code: code ?? signal }));
  return { child, seen, ended };
}
