import { existsSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { dirname, join } from 'node:path';
import { type Cluster, KubeConfig, type User } from '@kubernetes/client-node';
import { ConfigError } from '../errors.ts';
import { type Profile, tokenFileOf, tokenFileProvider } from './profile.ts';
import { readConfigFile } from './read-config-file.ts';
import type { Env } from './types.ts';

const ORIGIN = "the pod's service account";

/** The pod's own service account. Where none can be used, returns the error that says why. */
export function profileFromPod(env: Env, serviceAccountDir: string | undefined): Profile | ConfigError {
  const config = new KubeConfig();
  config.loadFromCluster();
  const loaded: Profile = {
    // `KubeConfig` takes the address from `process.env`, and assumes plain HTTP on some ports, which kubectl does not.
    cluster: { ...(config.getCurrentCluster() as Cluster), server: serverIn(env) },
    user: config.getCurrentUser() as User,
    namespace: undefined,
    extraFields: {},
    clusterOrigin: ORIGIN,
    userOrigin: ORIGIN,
  };
  // `KubeConfig` looks for the namespace file with `fs.access`. Under Deno that needs a permission which the images do
  // not grant, and the failure is swallowed. So it only says where the account is mounted, and we read the file.
  const profile = mountedAt(serviceAccountDir ?? dirname(tokenFileOf(loaded.user) ?? ''), loaded);
  const tokenFile = tokenFileOf(profile.user) ?? '';
  if (env['KUBERNETES_SERVICE_PORT'] && existsSync(tokenFile)) return profile;
  return new ConfigError(
    `this pod has no token at ${tokenFile}: set automountServiceAccountToken to true, or pass --kubeconfig`,
  );
}

function serverIn({ KUBERNETES_SERVICE_HOST: host = '', KUBERNETES_SERVICE_PORT: port }: Env): string {
  return `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

function mountedAt(dir: string, profile: Profile): Profile {
  const file = join(dir, 'namespace');
  const namespace = existsSync(file)
    ? readConfigFile(file, (problem) => `${ORIGIN}: ${file} ${problem}; check its mount`)
    : '';
  return {
    ...profile,
    cluster: { ...profile.cluster, caFile: join(dir, 'ca.crt') },
    user: { ...profile.user, authProvider: tokenFileProvider(join(dir, 'token')) },
    namespace: namespace.trim() || undefined,
  };
}
