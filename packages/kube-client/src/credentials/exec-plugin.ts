import { spawn } from 'node:child_process';
import { ConfigError } from '../errors.ts';
import { bearer, checkKeyPair } from './identity.ts';
import type { Env, Identity } from './public-types.ts';
import type { Profile } from './profile.ts';

interface ExecConfig {
  readonly apiVersion?: string;
  readonly command?: string;
  readonly args?: readonly string[] | null;
  readonly env?: readonly { name: string; value: string }[] | null;
  readonly provideClusterInfo?: boolean;
}

interface ExecStatus {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

export interface PluginOptions {
  readonly env: Env;
  readonly signal?: AbortSignal | undefined;
  readonly timeoutMs?: number | undefined;
}

const TIMEOUT_MS = 60_000;
const LONGEST_OUTPUT = 1024 * 1024;

/**
 * Adds what the user's exec plugin prints to `base`. `KubeConfig` can run one too, but with no deadline, without
 * KUBERNETES_EXEC_INFO, and with its output in the error. No message here quotes arguments or output.
 */
export async function runExecPlugin(
  profile: Profile,
  base: Identity,
  options: PluginOptions,
): Promise<Identity> {
  const exec: ExecConfig = profile.user.exec;
  const origin = `${profile.userOrigin}: exec plugin ${JSON.stringify(exec.command ?? '')}`;
  let output: string;
  try {
    const env = {
      ...options.env,
      ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: execInfo(exec, profile, base),
    };
    output = await run(origin, exec, { ...options, env });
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
  checkKeyPair(origin, cert, key);
  return {
    headers: status.token ? { ...base.headers, authorization: bearer(origin, status.token) } : base.headers,
    ca: base.ca,
    cert,
    key,
    // With no expiry, a credential is good until the server refuses it.
    expiresAt: Date.parse(status.expirationTimestamp ?? '') || Infinity,
  };
}

function execInfo(exec: ExecConfig, { cluster }: Profile, { ca }: Identity): string {
  const described = {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': cluster.proxyUrl,
  };
  return JSON.stringify({
    apiVersion: exec.apiVersion ?? 'client.authentication.k8s.io/v1',
    kind: 'ExecCredential',
    spec: { interactive: false, cluster: exec.provideClusterInfo ? described : undefined },
  });
}

function run(origin: string, exec: ExecConfig, options: PluginOptions): Promise<string> {
  const { env, signal, timeoutMs = TIMEOUT_MS } = options;
  return new Promise((resolve, reject) => {
    const child = spawn(exec.command ?? '', (exec.args ?? []).map(String), {
      env,
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    const tidy = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', stop);
    };
    const fail = (problem: string): void => {
      tidy();
      child.stdout.destroy();
      if (child.pid !== undefined) child.kill('SIGKILL');
      reject(new ConfigError(`${origin} ${problem}`));
    };
    const stop = (): void => fail('was stopped because the client was closed');
    const timer = setTimeout(
      fail,
      timeoutMs,
      `did not end in ${timeoutMs / 1000} s; run it by hand to log in`,
    );
    signal?.addEventListener('abort', stop);

    let output = '';
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      output += text;
      if (output.length > LONGEST_OUTPUT) fail('printed over 1 MiB; run it by hand to see what it prints');
    });
    child.on('error', ({ code }: NodeJS.ErrnoException) =>
      fail(`cannot be started (${code}); install it, or correct its command`),
    );
    child.on('close', (code, killedBy) => {
      tidy();
      if (code === 0) return resolve(output);
      const end = killedBy ?? `exit code ${code}`;
      reject(new ConfigError(`${origin} failed with ${end}; run it by hand to see why`));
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
