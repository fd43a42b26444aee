import type { Cluster, User } from '@kubernetes/client-node';

/** The cluster and the user that are selected, as `KubeConfig` loaded them. No file that they name has been read. */
export interface Profile {
  readonly cluster: Cluster;
  readonly user: User;
  /** Not set for a pod's service account. */
  readonly contextName?: string;
  readonly namespace: string | undefined;
  readonly extraFields: ExtraFields;
  /** Where each was defined, for error messages: `cluster "x" in kubeconfig /path`. */
  readonly clusterOrigin: string;
  readonly userOrigin: string;
}

/** The fields of a kubeconfig that kubectl uses and `KubeConfig` drops. */
export interface ExtraFields {
  /** `as-uid`, `as-groups` and `as-user-extra`. */
  readonly impersonationHeaders?: Readonly<Record<string, string | string[]>>;
  readonly disableCompression?: boolean;
  /** The cluster's extension `client.authentication.k8s.io/exec`. */
  readonly execPluginConfig?: unknown;
}

/** `KubeConfig` reads a token from a file only through this auth-provider, which is how it loads a pod's token. */
export function tokenFileProvider(tokenFile: string): User['authProvider'] {
  return { name: 'tokenFile', config: { tokenFile } };
}

export function tokenFileOf({ authProvider }: User): string | undefined {
  return authProvider?.config?.tokenFile;
}
