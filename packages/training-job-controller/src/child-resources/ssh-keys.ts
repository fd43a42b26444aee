import { Buffer } from 'node:buffer';
import { generateKeyPairSync, type KeyObject } from 'node:crypto';
import { Secrets } from '@muster/kube-client';
import type { Labels } from '@muster/labels';
import type { ChildResource, WantedChildResource } from '../framework.ts';
import { childResourceSource } from './source.ts';

export const PRIVATE_KEY = 'ssh-privatekey';
export const PUBLIC_KEY = 'ssh-publickey';
const KEYS = [PRIVATE_KEY, PUBLIC_KEY];

const withoutValues = (keys: readonly string[]): Record<string, string> =>
  Object.fromEntries(keys.map((key) => [key, '']));

/**
 * The job's key pair. Caches and plans hold only the names of the two entries, so no key can reach a log, an event or a
 * dry run. Running pods have the old pair, so a new one is made only if an entry is missing.
 */
export function wantedSshKeys(): WantedChildResource {
  return {
    content: { type: 'kubernetes.io/ssh-auth', data: withoutValues(KEYS) },
    generate: () => ({ data: newKeyPair() }),
  };
}

export function sshKeySource(watchLabels?: Labels): ChildResource['source'] {
  return childResourceSource(
    Secrets,
    ({ type, data = {} }) => ({ content: { type, data: withoutValues(KEYS.filter((key) => key in data)) } }),
    watchLabels,
  );
}

/** The `data` of a Secret with a new ECDSA key pair. */
export function newKeyPair(): Record<string, string> {
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-521' });
  return {
    [PRIVATE_KEY]: btoa(privateKey.export({ type: 'sec1', format: 'pem' }).toString()),
    [PUBLIC_KEY]: btoa(authorizedKey(publicKey)),
  };
}

/** A line of `authorized_keys`. RFC 5656 gives its format: the type, the curve and the point, each after its length. */
function authorizedKey(publicKey: KeyObject): string {
  const type = 'ecdsa-sha2-nistp521';
  const { x = '', y = '' } = publicKey.export({ format: 'jwk' });
  const uncompressedPoint = Buffer.concat([
    Buffer.of(4),
    Buffer.from(x, 'base64url'),
    Buffer.from(y, 'base64url'),
  ]);
  const fields = [Buffer.from(type), Buffer.from('nistp521'), uncompressedPoint].flatMap((field) => {
    const length = Buffer.alloc(4);
    length.writeUInt32BE(field.length);
    return [length, field];
  });
  return `${type} ${Buffer.concat(fields).toString('base64')}\n`;
}
