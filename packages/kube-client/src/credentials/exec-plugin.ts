import { spawn } from 'node:child_process';
import { ConfigError } from '../errors.ts';
import type { Profile } from './profile.ts';
import type { Env, Identity, LoginTerminal } from './types.ts';
import { validateKeyPair, validToken } from './validate.ts';

interface ExecConfig {
  readonly apiVersion?: string;
  readonly command?: string;
  readonly args?: readonly string[] | null;
  readonly env?: readonly { name: string; value: string }[] | null;
  readonly provideClusterInfo?: boolean;
  readonly interactiveMode?: 'Never' | 'IfAvailable' | 'Always';
  readonly installHint?: string;
}

interface ExecStatus {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

export interface PluginOptions {
  readonly env: Env;
  readonly terminal?: LoginTerminal | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** With no terminal nobody can see a prompt, so a plugin that takes this long is not going to finish. */
const UNATTENDED_TIMEOUT_MS = 60_000;
const MAX_OUTPUT_LENGTH = 1024 * 1024;

/**
 * Runs the user's exec plugin, and adds the credentials that it prints to `base`. `KubeConfig` can run one too, but
 * it sets no KUBERNETES_EXEC_INFO, hides the plugin's prompts, and cannot stop it. No error here quotes the
 * plugin's arguments or output, which may hold secrets.
 */
export async function runExecPlugin(
  profile: Profile,
  base: Identity,
  options: PluginOptions,
): Promise<Identity> {
  const exec: ExecConfig = profile.user.exec;
  const origin = `${profile.userOrigin}: exec plugin ${JSON.stringify(exec.command ?? '')}`;
  const isInteractive = Boolean(options.terminal?.isInteractive) && exec.interactiveMode !== 'Never';
  let output: string;
  try {
    const env = {
      ...options.env,
      ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: execInfo(exec, profile, base, isInteractive),
    };
    output = await run(origin, exec, { ...options, env, terminal: options.terminal && { isInteractive } });
  } catch (error) {
    if (error instanceof ConfigError) throw error;
    throw new ConfigError(`${origin} cannot be started; correct its command, args and env`);
  }

  const status = parseStatus(output);
  if (!status?.token && !status?.clientCertificateData) {
    throw new ConfigError(`${origin} printed no ExecCredential; run it by hand to see what it prints`);
  }
  const cert = status.clientCertificateData || undefined;
  const key = status.clientKeyData || undefined;
  validateKeyPair(origin, cert, key);
  return {
    headers: {
      ...base.headers,
      ...(status.token && { authorization: `Bearer ${validToken(origin, status.token)}` }),
    },
    ca: base.ca,
    cert,
    key,
    // A credential with no expiry is used until the API server rejects it.
    expiresAt: Date.parse(status.expirationTimestamp ?? '') || Infinity,
  };
}

function execInfo(exec: ExecConfig, profile: Profile, { ca }: Identity, interactive: boolean): string {
  const { cluster, extraFields } = profile;
  const clusterInfo = {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify || undefined,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': cluster.proxyUrl,
    'disable-compression': extraFields.disableCompression || undefined,
    config: extraFields.execPluginConfig ?? null,
  };
  return JSON.stringify({
    apiVersion: exec.apiVersion ?? 'client.authentication.k8s.io/v1',
    kind: 'ExecCredential',
    spec: { interactive, cluster: exec.provideClusterInfo ? clusterInfo : undefined },
  });
}

/** Resolves to what the plugin printed on stdout. */
function run(origin: string, exec: ExecConfig, { env, terminal, signal }: PluginOptions): Promise<string> {
  return new Promise((resolve, reject) => {
    const closed = 'was stopped because the client was closed';
    if (signal?.aborted) throw new ConfigError(`${origin} ${closed}`);
    const child = spawn(exec.command ?? '', (exec.args ?? []).map(String), {
      env,
      stdio: [terminal?.isInteractive ? 'inherit' : 'ignore', 'pipe', terminal ? 'inherit' : 'ignore'],
    });
    const cleanUp = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
    };
    const fail = (problem: string): void => {
      cleanUp();
      child.stdout.destroy();
      if (child.pid !== undefined) child.kill('SIGKILL');
      reject(new ConfigError(`${origin} ${problem}`));
    };
    const onAbort = (): void => fail(closed);
    const timedOut = `did not end in ${UNATTENDED_TIMEOUT_MS / 1000} s; run it by hand to log in`;
    const timer = terminal ? undefined : setTimeout(fail, UNATTENDED_TIMEOUT_MS, timedOut);
    signal?.addEventListener('abort', onAbort);

    let output = '';
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      output += text;
      if (output.length > MAX_OUTPUT_LENGTH) fail('printed over 1 MiB; run it by hand to see what it prints');
    });
    child.on('error', ({ code }: NodeJS.ErrnoException) => {
      const hint = exec.installHint ? `: ${String(exec.installHint).replace(/\s+/g, ' ').trim()}` : '';
      fail(`cannot be started (${code}); install it, or correct its command${hint}`);
    });
    child.on('close', (code, killedBy) => {
      cleanUp();
      if (code === 0) return resolve(output);
      const advice = terminal ? '' : '; run it by hand to see why';
      reject(new ConfigError(`${origin} failed with ${killedBy ?? `exit code ${code}`}${advice}`));
    });
  });
}

function parseStatus(output: string): ExecStatus | undefined {
  try {
    return (JSON.parse(output) as { status?: ExecStatus }).status;
  } catch {
    return undefined;
  }
}
