import type { RequestOptions } from 'node:https';
import { KubeConfig, type User } from '@kubernetes/client-node';
import { ConfigError } from '../errors.ts';
import { type Profile, tokenFileOf } from './profile.ts';
import type { Identity } from './types.ts';
import { validateProfile, validToken } from './validate.ts';

/** Whether the user has a token, a password or a certificate, in which case kubectl does not run the exec plugin. */
export function hasStaticCredentials(user: User): boolean {
  return Boolean(user.token || tokenFileOf(user) || user.username || user.certData || user.certFile);
}

/** Asks `KubeConfig` for the certificates and headers. It is not given the exec plugin: see `runExecPlugin`. */
export async function readIdentity(profile: Profile): Promise<Identity> {
  validateProfile(profile);
  const { cluster, extraFields, userOrigin } = profile;
  const user = userForKubeConfig(profile.user);
  // `KubeConfig` caches a token file for a minute, but after a 401 the file must be read at once, so it is not reused.
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    // It also builds an agent, which is not used. Only the CA is passed, so that no address can make that fail.
    {
      name: cluster.name,
      server: '',
      skipTLSVerify: false,
      ...dataOrFile('ca', cluster.caData, cluster.caFile),
    },
    user,
  );
  const supplied: Record<string, string | undefined> = {};
  const options: RequestOptions = { headers: supplied };
  // The error is not passed on, because it can quote the output of the provider's command.
  await config.applyToHTTPSOptions(options).catch(() => Promise.reject(noTokenError(profile)));

  const headers = { ...extraFields.impersonationHeaders };
  const { Authorization: bearer, 'Impersonate-User': impersonatedUser } = supplied;
  if (bearer) headers['authorization'] = `Bearer ${validToken(userOrigin, bearer.slice('Bearer'.length))}`;
  else if (options.auth) headers['authorization'] = `Basic ${Buffer.from(options.auth).toString('base64')}`;
  else if (user.authProvider && !user.exec && !options.cert) throw noTokenError(profile);
  if (impersonatedUser) headers['impersonate-user'] = String(impersonatedUser);
  return {
    headers,
    ca: options.ca?.toString(),
    cert: options.cert?.toString(),
    key: options.key?.toString(),
  };
}

function userForKubeConfig(user: User): User {
  return {
    ...user,
    ...dataOrFile('cert', user.certData, user.certFile),
    ...dataOrFile('key', user.keyData, user.keyFile),
    password: user.password ?? '',
    exec: undefined,
    // A token file is read by an auth-provider. Any other provider beside a static credential is a leftover.
    authProvider:
      hasStaticCredentials(user) && !tokenFileOf(user) ? undefined : withoutRefreshToken(user.authProvider),
  };
}

/** Given both, `KubeConfig` reads the file, but the kubeconfig format says that the data overrides it. */
function dataOrFile(
  field: 'ca' | 'cert' | 'key',
  data: string | undefined,
  file: string | undefined,
): object {
  return { [`${field}Data`]: data, [`${field}File`]: data ? undefined : file };
}

/**
 * An OIDC issuer may replace the refresh token each time it is used. kubectl saves the new one in the kubeconfig.
 * `KubeConfig` does not, so letting it refresh could log the user out of kubectl.
 */
function withoutRefreshToken(provider: User['authProvider']): User['authProvider'] {
  if (provider?.name !== 'oidc') return provider;
  return { ...provider, config: { ...provider.config, 'refresh-token': undefined } };
}

function noTokenError({ user, userOrigin }: Profile): ConfigError {
  return new ConfigError(
    user.authProvider?.name === 'oidc' && user.authProvider.config?.['refresh-token']
      ? `${userOrigin}: its OIDC id-token has expired; run any kubectl command, such as "kubectl version", to refresh it`
      : `${userOrigin}: its auth-provider gave no token; log in again, or use an exec plugin`,
  );
}
