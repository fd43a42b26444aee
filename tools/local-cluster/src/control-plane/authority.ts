import 'reflect-metadata';
import { KeyObject, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;

/** Both in PEM. */
export interface Credentials {
  readonly cert: string;
  readonly key: string;
}

export interface Subject {
  readonly name: string;
  readonly groups?: readonly string[];
  /** The DNS names and IP addresses that a serving certificate is valid for. */
  readonly hosts?: readonly string[];
}

export interface Authority {
  readonly cert: string;
  issue(subject: Subject): Promise<Credentials>;
}

const newKeys = () => webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);

/** A certificate authority whose key exists only in this process. */
export async function createAuthority(): Promise<Authority> {
  const own = await newKeys();
  const common = {
    issuer: 'CN=muster-local-ca',
    signingKey: own.privateKey,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + 365 * DAY_MS),
  };
  const root = await x509.X509CertificateGenerator.create({
    ...common,
    subject: common.issuer,
    publicKey: own.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  return {
    cert: root.toString('pem'),
    async issue({ name, groups = [], hosts = [] }) {
      const keys = await newKeys();
      const names = hosts.map((value) => ({ type: isIP(value) ? ('ip' as const) : ('dns' as const), value }));
      const leaf = await x509.X509CertificateGenerator.create({
        ...common,
        subject: [...groups.map((group) => ({ O: [group] })), { CN: [name] }],
        publicKey: keys.publicKey,
        extensions: [
          new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
          new x509.ExtendedKeyUsageExtension([
            x509.ExtendedKeyUsage.clientAuth,
            x509.ExtendedKeyUsage.serverAuth,
          ]),
          ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
        ],
      });
      const key = KeyObject.from(keys.privateKey).export({ type: 'sec1', format: 'pem' }).toString();
      return { cert: leaf.toString('pem'), key };
    },
  };
}
