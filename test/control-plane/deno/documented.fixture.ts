import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from '@jest/globals';
import {
  type Cluster,
  type Command,
  eventually,
  freePort,
  type OperatorOptions,
} from '@muster/local-cluster';

export const ROOT = fileURLToPath(new URL('../../../', import.meta.url));
export type Form = 'bundle' | 'source';

/** The app's command, word for word as docs/deno.md gives it. */
export function documented(app: string): string {
  const page = readFileSync(join(ROOT, 'docs/deno.md'), 'utf8');
  const [, command] = new RegExp(`### ${app}\\s+\`\`\`sh\\n([^\`]+)\\n\`\`\``).exec(page) ?? [];
  if (!command) throw new Error(`docs/deno.md has no command for ${app}`);
  return command;
}

/** The word after this command becomes the shell's `$0`, and so is dropped. The rest go to the app. */
export function shell(app: string, form: Form): Command {
  const bundle = `apps/${app}/dist/main.js`;
  const source = `--allow-env=NODE_OPTIONS --conditions=muster-source apps/${app}/src/main.ts`;
  const command =
    form === 'bundle'
      ? documented(app)
      : `env NODE_OPTIONS=--no-warnings ${documented(app).replace(bundle, source)}`;
  return ['/bin/sh', '-c', `cd "$ROOT" && exec ${command} "$@"`];
}

export const variables = ({ server, directory }: Cluster, kubeconfig: string) => ({
  ROOT,
  PATH: [join(ROOT, 'node_modules/.bin'), process.env.PATH].join(delimiter),
  DENO_DIR: join(directory, 'deno'),
  DENO_NO_UPDATE_CHECK: '1',
  CREDENTIALS: kubeconfig,
  API_SERVER: new URL(server).host,
  POD_NETWORK: '127.0.0.0/8',
});

/** Starts an operator or the webhook, with permission to listen on its own ports and no others. */
export async function startServer<T extends object>(
  start: (options: OperatorOptions) => Promise<T>,
  { app, form, env, args = [], ports = [] }: ServerOptions,
) {
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const server = await start({
    runtime: shell(app, form),
    args: [`--metrics-bind-address=${address}`, `--health-probe-bind-address=${address}`, ...args],
    env: { ...env, LISTEN: [port, ...ports].map((each) => `127.0.0.1:${each}`).join(',') },
    waitForReady: false,
  });
  const probeUrl = `http://${address}`;
  const ready = () => eventually(async () => expect((await fetch(`${probeUrl}/readyz`)).ok).toBe(true));
  return { ...server, probeUrl, metricsUrl: `${probeUrl}/metrics`, ready };
}

interface ServerOptions {
  readonly app: string;
  readonly form: Form;
  readonly env: object;
  readonly args?: string[];
  readonly ports?: number[];
}
