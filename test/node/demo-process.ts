import { fileURLToPath } from 'node:url';
import { eventually, type Exit, spawnChild } from '@muster/local-cluster';

export interface Demo {
  readonly ended: Promise<Exit>;
  output(): string;
  /** Waits for the output to match, and resolves to the first group. */
  shows(pattern: RegExp): Promise<string>;
  signal(name: NodeJS.Signals): void;
}

/** Runs what `npm start` runs, without access to the user's kubeconfig. */
export function startDemo(args: readonly string[], kubeconfig = '/dev/null'): Demo {
  const { child, exited } = spawnChild(
    [process.execPath, 'tools/workspace/run.js', 'tools/demo/src/main.ts', ...args],
    {
      cwd: fileURLToPath(new URL('../../', import.meta.url)),
      env: { ...process.env, KUBECONFIG: kubeconfig },
      stdio: ['ignore', 'pipe', 'pipe'],
    },
  );
  let output = '';
  let hasEnded = false;
  const ended = Promise.all(
    [child.stdout, child.stderr].map(async (stream) => {
      for await (const chunk of stream?.setEncoding('utf8') ?? []) output += chunk;
    }),
  ).then(() => ((hasEnded = true), exited));
  return {
    ended,
    output: () => output,
    signal: (name) => void child.kill(name),
    async shows(pattern) {
      const missing = () => new Error(`${pattern} is not in:\n${output}`);
      const match = await eventually(
        `npm start -- ${args.join(' ')} to print ${pattern}`,
        () => pattern.exec(output) ?? (hasEnded ? null : Promise.reject(missing())),
        600_000,
      );
      if (!match) throw missing();
      return match[1] ?? match[0];
    },
  };
}
