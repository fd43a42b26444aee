import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ConfigError } from '../errors.ts';
import { runExecPlugin } from './exec-plugin.ts';
import { hasStaticCredentials, readIdentity } from './identity.ts';
import { overridingHeaders } from './impersonation.ts';
import { profileFromPod } from './in-cluster.ts';
import { profileFromFiles } from './kubeconfig.ts';
import type { Profile } from './profile.ts';
import { isLoopback, proxyFor } from './proxy.ts';
import type { Credentials, CredentialsOptions } from './types.ts';
import { validateProfile } from './validate.ts';

/** Throws `ConfigError` for every mistake that can be found without running a plugin or reaching the API server. */
export function loadCredentials(options: CredentialsOptions): Credentials {
  return loadConnectionConfig(options).credentials;
}

export interface ConnectionConfig {
  readonly credentials: Credentials;
  /** Whether to ask for lists in gzip. */
  readonly compress: boolean;
}

export function loadConnectionConfig(options: CredentialsOptions): ConnectionConfig {
  const { env, terminal } = options;
  const found = findProfile(options);
  const url = serverOf(found);
  // Credentials are never sent over a network unencrypted.
  const isUnencrypted = url.protocol === 'http:' && (!isLoopback(url) || Boolean(found.cluster.proxyUrl));
  const profile = isUnencrypted ? anonymous(found) : found;
  validateProfile(profile);

  const { cluster, user } = profile;
  const proxy = proxyFor(url, profile, env);
  const impersonation = overridingHeaders(options.impersonate ?? {}, user.impersonateUser);
  const credentials: Credentials = {
    server: url.origin + url.pathname.replace(/\/+$/, ''),
    namespace: profile.namespace,
    proxy,
    tlsServerName: cluster.tlsServerName || undefined,
    skipTlsVerify: cluster.skipTLSVerify,
    async identify(signal) {
      const configured = await readIdentity(withLatestOidcToken(profile, options));
      const identity = { ...configured, headers: { ...configured.headers, ...impersonation } };
      if (!user.exec || hasStaticCredentials(user)) return identity;
      return runExecPlugin(profile, identity, { env, terminal, signal });
    },
  };
  // On loopback, compressing costs more time than the smaller response saves.
  const isRemote = proxy !== undefined || !isLoopback(url);
  return { credentials, compress: isRemote && !profile.extraFields.disableCompression };
}

/** `KubeConfig.loadFromDefault` reads `process.env`, and falls back on localhost:8080, so it is not used. */
function findProfile({ kubeconfig, context, env, serviceAccountDir }: CredentialsOptions): Profile {
  if (kubeconfig) return profileFromFiles([kubeconfig], context);

  const listed = (env['KUBECONFIG'] ?? '').split(delimiter).filter(Boolean);
  if (listed.length > 0) {
    // kubectl skips a listed file that is missing. If all are, reading them reports it.
    const present = listed.filter((file) => existsSync(file));
    return profileFromFiles(present.length > 0 ? present : listed, context);
  }

  // A user who names a context means one in a kubeconfig, and not the cluster that this pod runs in.
  const pod = env['KUBERNETES_SERVICE_HOST'] && !context ? profileFromPod(env, serviceAccountDir) : undefined;
  if (pod && !(pod instanceof ConfigError)) return pod;

  const home = env['HOME'] || env['USERPROFILE'];
  const file = home ? join(home, '.kube', 'config') : undefined;
  if (file && existsSync(file)) return profileFromFiles([file], context);
  throw (
    pod ??
    new ConfigError(`no kubeconfig at ${file ?? '~/.kube/config'}: pass --kubeconfig or set KUBECONFIG`)
  );
}

function anonymous(profile: Profile): Profile {
  const extraFields = { ...profile.extraFields, impersonationHeaders: {} };
  return { ...profile, user: { name: profile.user.name }, extraFields };
}

/** kubectl saves a refreshed OIDC token in the kubeconfig, so a program that is already running reads it again. */
function withLatestOidcToken(profile: Profile, options: CredentialsOptions): Profile {
  if (profile.user.authProvider?.name !== 'oidc') return profile;
  try {
    // The context is named, because the current one may by now be another cluster's, whose token must not be sent here.
    const { user, cluster } = findProfile({ ...options, context: profile.contextName });
    return cluster.server === profile.cluster.server ? { ...profile, user } : profile;
  } catch (error) {
    // A kubeconfig that was a pipe or a temporary file cannot be read twice. The token that it gave may still be valid.
    if (error instanceof ConfigError) return profile;
    throw error;
  }
}

function serverOf({ cluster, clusterOrigin }: Profile): URL {
  const text = cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`;
  if (/^https?:/i.test(text) && URL.canParse(text)) return new URL(text);
  throw new ConfigError(`${clusterOrigin}: the server is not a URL; write it as https://HOST:PORT`);
}
