import 'reflect-metadata';
import { KeyObject, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;

export interface Certificate {
  readonly name: string;
  readonly keys: CryptoKeyPair;
  /** PEM. */
  readonly cert: string;
  readonly key: string;
}

interface Options {
  /** It is self-signed when this is left out. */
  readonly issuer?: Certificate;
  readonly isCa?: boolean;
  readonly hosts?: readonly string[];
  readonly isExpired?: boolean;
}

/** Unlike the local cluster's authority, this can make intermediate CAs and certificates that are not valid. */
export async function certificate(name: string, options: Options = {}): Promise<Certificate> {
  const { issuer, isCa = false, hosts = [], isExpired = false } = options;
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const names = hosts.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }));
  const made = await x509.X509CertificateGenerator.create({
    subject: `CN=${name}`,
    issuer: `CN=${issuer?.name ?? name}`,
    publicKey: keys.publicKey,
    signingKey: (issuer?.keys ?? keys).privateKey,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - 2 * DAY_MS),
    notAfter: new Date(Date.now() + (isExpired ? -DAY_MS : DAY_MS)),
    extensions: [
      new x509.BasicConstraintsExtension(isCa, undefined, true),
      ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'sec1', format: 'pem' }).toString();
  return { name, keys, cert: `${made.toString('pem')}\n`, key };
}
