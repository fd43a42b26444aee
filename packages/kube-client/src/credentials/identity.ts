import { X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { ConfigError } from '../errors.ts';
import { type Profile, readConfigFile } from './profile.ts';
import type { Identity } from './public-types.ts';

/** Reads everything that the profile holds or points to, short of running a plugin. */
export function readIdentity({ cluster, user, clusterOrigin, userOrigin }: Profile): Identity {
  const ca = readPem(clusterOrigin, 'certificate-authority', cluster.caFile, cluster.caData);
  if (ca !== undefined && !isCertificate(ca)) {
    throw new ConfigError(
      `${clusterOrigin}: ${cluster.caData ? 'certificate-authority-data' : cluster.caFile} holds no PEM certificate; replace it with the cluster's CA`,
    );
  }
  const cert = readPem(userOrigin, 'client-certificate', user.certFile, user.certData);
  const key = readPem(userOrigin, 'client-key', user.keyFile, user.keyData);
  checkKeyPair(userOrigin, cert, key);

  const headers: Record<string, string | string[]> = {};
  const token = user.tokenFile ? readField(userOrigin, 'token file', user.tokenFile) : user.token;
  if (token || user.tokenFile) {
    headers['authorization'] = bearer(userOrigin, token, user.tokenFile);
  } else if (user.username) {
    const login = Buffer.from(`${user.username}:${user.password ?? ''}`);
    headers['authorization'] = `Basic ${login.toString('base64')}`;
  }
  if (user.impersonateUser) headers['impersonate-user'] = user.impersonateUser;
  if (user.groups?.length) headers['impersonate-group'] = [...user.groups];
  return { headers, ca, cert, key };
}

export function bearer(origin: string, token: unknown, file?: string): string {
  const text = String(token ?? '').trim();
  if (/^[\x20-\x7e]+$/.test(text)) return `Bearer ${text}`;
  throw new ConfigError(
    `${origin}: the token${file ? ` in ${file}` : ''} is empty or not one line of ASCII; replace it`,
  );
}

export function checkKeyPair(origin: string, cert: string | undefined, key: string | undefined): void {
  if (cert === undefined && key === undefined) return;
  if (cert && key && isKeyPair(cert, key)) return;
  throw new ConfigError(
    `${origin}: the client certificate and key are not a matching pair in PEM form; replace both`,
  );
}

function readPem(origin: string, field: string, file?: string, base64?: string): string | undefined {
  if (base64) return Buffer.from(String(base64), 'base64').toString();
  return file ? readField(origin, field, file) : undefined;
}

function readField(origin: string, field: string, file: string): string {
  return readConfigFile(
    file,
    (problem) => `${origin}: ${field} ${file} ${problem}; restore the file or correct the path`,
  );
}

function isCertificate(pem: string): boolean {
  try {
    return Boolean(new X509Certificate(pem));
  } catch {
    return false;
  }
}

function isKeyPair(cert: string, key: string): boolean {
  try {
    return isCertificate(cert) && Boolean(createSecureContext({ cert, key }));
  } catch {
    return false;
  }
}
