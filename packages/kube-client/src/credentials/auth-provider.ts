import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node';
import { ConfigError } from '../errors.ts';
import type { Identity } from './public-types.ts';
import type { Profile } from './profile.ts';

/** Leaves `auth-provider` users (OIDC, and the older cloud ones) to `KubeConfig`, which renews their tokens. */
export function authProviderOf({ user, userOrigin }: Profile): (base: Identity) => Promise<Identity> {
  const config = new KubeConfig();
  // Only the header is wanted, so the cluster is a stand-in that is never contacted.
  config.loadFromClusterAndUser(
    { name: 'unused', server: 'https://unused.invalid', skipTLSVerify: false },
    { name: user.name, authProvider: user.authProvider },
  );
  return async (base) => {
    const headers: Record<string, string> = {};
    // Its errors can quote the provider's answer, so only the missing header is reported.
    await config.applyToHTTPSOptions({ headers } satisfies RequestOptions).catch(() => undefined);
    const authorization = headers['Authorization']?.trim();
    if (!authorization) {
      throw new ConfigError(
        `${userOrigin}: its auth-provider gave no token; log in again, or use an exec plugin`,
      );
    }
    return { ...base, headers: { ...base.headers, authorization } };
  };
}
