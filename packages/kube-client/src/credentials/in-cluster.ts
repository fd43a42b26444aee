import { existsSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import type { Env } from './public-types.ts';
import { type Profile, readConfigFile } from './profile.ts';

export const SERVICE_ACCOUNT_DIR = '/var/run/secrets/kubernetes.io/serviceaccount';

/** The pod's own service account, if this is a pod and one is mounted. */
export function profileFromPod(env: Env, dir: string): Profile | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = join(dir, 'token');
  if (!host || !port || !existsSync(tokenFile)) return undefined;

  const origin = "the pod's service account";
  const namespaceFile = join(dir, 'namespace');
  const namespace = existsSync(namespaceFile)
    ? readConfigFile(namespaceFile, (problem) => `${origin}: ${namespaceFile} ${problem}; check its mount`)
    : '';
  return {
    cluster: {
      name: 'in-cluster',
      server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
      caFile: join(dir, 'ca.crt'),
      skipTLSVerify: false,
    },
    user: { name: 'in-cluster', tokenFile },
    namespace: namespace.trim() || undefined,
    clusterOrigin: origin,
    userOrigin: origin,
  };
}
