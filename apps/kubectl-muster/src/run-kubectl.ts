import { spawn } from 'node:child_process';
import { constants } from 'node:os';

/** Runs the kubectl in `PATH` on this process's terminal, and resolves to its exit code as a shell would report it. */
export function runKubectl(args: readonly string[], signal: AbortSignal): Promise<number> {
  return new Promise((resolve, reject) => {
    spawn('kubectl', args, { stdio: 'inherit', signal })
      .on('exit', (code, killedBy) => resolve(killedBy ? 128 + constants.signals[killedBy] : (code ?? 1)))
      .on('error', (error: NodeJS.ErrnoException) =>
        reject(
          error.code === 'ENOENT' ? new Error('exec needs kubectl; install it, or add it to PATH') : error,
        ),
      );
  });
}
