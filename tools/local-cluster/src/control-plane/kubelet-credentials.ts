import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Cluster } from '../cluster.ts';
import type { Credentials } from './authority.ts';

/**
 * A certificate with which a fake kubelet on 127.0.0.1 is trusted by the API server. It is the API server's own, which
 * has that address and the right issuer, and which any process that shares the cluster can read.
 */
export function kubeletCredentials({ kubeconfig }: Pick<Cluster, 'kubeconfig'>): Credentials {
  const read = (file: string) => readFileSync(join(dirname(kubeconfig), 'pki', file), 'utf8');
  return { cert: read('apiserver.crt'), key: read('apiserver.key') };
}
