import { X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { ConfigError } from '../errors.ts';
import { type Profile, tokenFileOf } from './profile.ts';
import { readConfigFile } from './read-config-file.ts';

/**
 * Throws `ConfigError` for a certificate, key or token that is missing or malformed. `KubeConfig` does not check
 * them, so the user would see an error from OpenSSL at the first request, with no field or file named.
 */
export function validateProfile({ cluster, user, clusterOrigin, userOrigin }: Profile): void {
  const ca = readPem(clusterOrigin, 'certificate-authority', cluster.caFile, cluster.caData);
  if (ca !== undefined && !isCertificate(ca)) {
    const field = cluster.caData ? 'certificate-authority-data' : cluster.caFile;
    throw new ConfigError(
      `${clusterOrigin}: ${field} holds no PEM certificate; replace it with the cluster's CA`,
    );
  }
  validateKeyPair(
    userOrigin,
    readPem(userOrigin, 'client-certificate', user.certFile, user.certData),
    readPem(userOrigin, 'client-key', user.keyFile, user.keyData),
  );
  const tokenFile = tokenFileOf(user);
  if (tokenFile) validToken(userOrigin, readField(userOrigin, 'token file', tokenFile), tokenFile);
  else if (user.token) validToken(userOrigin, user.token);
}

/** Returns the token without the white space around it. */
export function validToken(origin: string, token: unknown, file?: string): string {
  const text = String(token ?? '').trim();
  if (/^[\x20-\x7e]+$/.test(text)) return text;
  throw new ConfigError(
    `${origin}: the token${file ? ` in ${file}` : ''} is empty or not one line of ASCII; replace it`,
  );
}

export function validateKeyPair(origin: string, cert: string | undefined, key: string | undefined): void {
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
