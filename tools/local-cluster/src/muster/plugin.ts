import { text } from 'node:stream/consumers';
import { spawnChild } from '../process/spawn-child.ts';
import { appCommand } from './apps.ts';

/** Resolves to the stdout of `kubectl muster`. Exit code 2 says that the job is stuck or failed, and is not an error. */
export async function runPlugin(kubeconfig: string, args: readonly string[]): Promise<string> {
  const { child, exited } = spawnChild(
    [...appCommand('kubectl-muster'), ...args, `--kubeconfig=${kubeconfig}`],
    {
      stdio: ['ignore', 'pipe', 'pipe'],
    },
  );
  const [stdout = '', stderr] = await Promise.all(
    [child.stdout, child.stderr].map((stream) => (stream ? text(stream) : '')),
  );
  const { code } = await exited;
  if (code !== 0 && code !== 2)
    throw new Error(`kubectl muster ${args.join(' ')} ended with ${code}: ${stderr}`);
  return stdout;
}
