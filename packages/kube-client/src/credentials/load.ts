import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ConfigError } from '../errors.ts';
import { authProviderOf } from './auth-provider.ts';
import { runExecPlugin } from './exec-plugin.ts';
import { readIdentity } from './identity.ts';
import { profileFromPod, SERVICE_ACCOUNT_DIR } from './in-cluster.ts';
import { profileFromFiles } from './kubeconfig.ts';
import type { Env, Identity } from './public-types.ts';
import type { Profile } from './profile.ts';
import { isLoopback, proxyFor } from './proxy.ts';

export interface CredentialsOptions {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  /** Read for KUBECONFIG, HOME, the in-cluster address and proxies, and handed to an exec plugin. */
  readonly env: Env;
  /** Where a pod's token, CA and namespace are mounted, if not in the usual place. */
  readonly serviceAccountDir?: string | undefined;
}

/** Where the API server is, and how to prove who we are. */
export interface Credentials {
  readonly server: string;
  /** The context's or the service account's. */
  readonly namespace: string | undefined;
  readonly proxy: URL | undefined;
  readonly tlsServerName: string | undefined;
  readonly skipTlsVerify: boolean;
  /** Reads the files and runs the plugin anew on every call. Rejects with `ConfigError`. */
  identify(signal?: AbortSignal): Promise<Identity>;
}

/** Throws `ConfigError` for all that can be known without running a plugin or reaching the server. */
export function loadCredentials(options: CredentialsOptions): Credentials {
  const found = findProfile(options);
  const url = serverOf(found);
  // Secrets never cross a network in the clear.
  const exposed = url.protocol === 'http:' && (!isLoopback(url) || Boolean(found.cluster.proxyUrl));
  const profile: Profile = exposed ? { ...found, user: { name: found.user.name } } : found;
  const { cluster, user } = profile;

  const { headers, cert } = readIdentity(profile);
  const needsPlugin = !headers['authorization'] && !cert;
  const provider = needsPlugin && user.authProvider ? authProviderOf(profile) : undefined;
  return {
    server: url.origin + url.pathname.replace(/\/+$/, ''),
    namespace: profile.namespace,
    proxy: proxyFor(url, profile, options.env),
    tlsServerName: cluster.tlsServerName || undefined,
    skipTlsVerify: cluster.skipTLSVerify,
    async identify(signal) {
      const base = readIdentity(profile);
      if (needsPlugin && user.exec) return runExecPlugin(profile, base, { env: options.env, signal });
      return provider ? provider(base) : base;
    },
  };
}

function findProfile({ kubeconfig, context, env, serviceAccountDir }: CredentialsOptions): Profile {
  if (kubeconfig) return profileFromFiles([kubeconfig], context);

  const listed = (env['KUBECONFIG'] ?? '').split(delimiter).filter(Boolean);
  if (listed.length > 0) {
    // Like kubectl, pass over a listed file that is missing, unless all are.
    const present = listed.filter((file) => existsSync(file));
    return profileFromFiles(present.length > 0 ? present : listed, context);
  }

  // Whoever names a context does not mean the cluster that this pod happens to be in.
  const dir = serviceAccountDir ?? SERVICE_ACCOUNT_DIR;
  const pod = context ? undefined : profileFromPod(env, dir);
  if (pod) return pod;

  const home = env['HOME'] || env['USERPROFILE'];
  const file = home ? join(home, '.kube', 'config') : undefined;
  if (file && existsSync(file)) return profileFromFiles([file], context);
  if (env['KUBERNETES_SERVICE_HOST'] && !context) {
    throw new ConfigError(
      `this pod has no token at ${join(dir, 'token')}: set automountServiceAccountToken to true, or pass --kubeconfig`,
    );
  }
  throw new ConfigError(`no kubeconfig at ${file ?? '~/.kube/config'}: pass --kubeconfig or set KUBECONFIG`);
}

function serverOf({ cluster, clusterOrigin }: Profile): URL {
  const text = cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`;
  if (/^https?:/i.test(text) && URL.canParse(text)) return new URL(text);
  throw new ConfigError(`${clusterOrigin}: the server is not a URL; write it as https://HOST:PORT`);
}
