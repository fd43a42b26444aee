import { text } from 'node:stream/consumers';
import { appCommand, spawnChild } from '@muster/local-cluster';
import type { TargetCluster } from './target/target.ts';

/**
 * Runs `kubectl muster`, and resolves to what a terminal would show. The exit code is ignored, since it only says
 * how the job is doing.
 */
export async function transcript(
  { kubectlCommand: [, ...flags] }: TargetCluster,
  ...args: string[]
): Promise<string> {
  const { child } = spawnChild([...appCommand('kubectl-muster'), ...args, ...flags], {
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = await Promise.all(
    [child.stdout, child.stderr].map((stream) => (stream ? text(stream) : '')),
  );
  return `$ kubectl muster ${args.join(' ')}\n${output.join('').trimEnd()}`;
}
