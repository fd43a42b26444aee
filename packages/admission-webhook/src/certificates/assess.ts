import type { X509Certificate } from 'node:crypto';
import { certificatesIn, covers, endOf, hostsOf, isCurrent, leafOf, startOf, toBundle } from './inspect.ts';
import type { KeyPair } from './source.ts';

/** What the Secret holds. */
export interface Holding extends KeyPair {
  readonly bundle: string;
  /** When a replica of ours issued it. Undefined for a certificate that was taken over. */
  readonly issuedAt: number | undefined;
}

export type Assessment =
  | { readonly kind: 'keep' }
  /** The overlap is over: only `bundle` is still to be trusted. */
  | { readonly kind: 'prune'; readonly bundle: string }
  | { readonly kind: 'issue'; readonly why: string; readonly hosts: readonly string[] };

/** Every replica has long since moved to the new certificate. */
export const OVERLAP_MS = 3_600_000;

const isDue = (certificate: X509Certificate, now: number): boolean =>
  endOf(certificate) - now < (endOf(certificate) - startOf(certificate)) / 3;

/** What has to be done for the Secret to serve under `host`. */
export function assess(held: Holding, host: string, now: number): Assessment {
  const issue = (why: string, hosts = [host]): Assessment => ({ kind: 'issue', why, hosts });
  const leaf = leafOf(held);
  if (!leaf) return issue('there is no certificate with its key');
  if (!isCurrent(leaf, now)) return issue('the certificate is outside its dates');
  const trusted = certificatesIn(held.bundle);
  const signer = trusted.find((ca) => isCurrent(ca, now) && leaf.verify(ca.publicKey));
  if (!signer) return issue('no current CA in ca.crt signed the certificate');
  // Replicas with other flags may still need the old names, and would otherwise issue theirs again.
  if (!covers(leaf, host)) return issue(`the certificate is not for ${host}`, [host, ...hostsOf(leaf)]);
  if (isDue(leaf, now) || isDue(signer, now)) return issue('two thirds of its life have passed');
  const overlapIsOver = held.issuedAt !== undefined && now - held.issuedAt > OVERLAP_MS;
  return overlapIsOver && trusted.length > 1
    ? { kind: 'prune', bundle: toBundle([signer]) }
    : { kind: 'keep' };
}

/** The new CA, then every unexpired one under which some replica may still be serving. */
export function overlapping(ca: string, earlier: readonly string[], now: number): string {
  return toBundle(certificatesIn(ca, ...earlier).filter((each) => now < endOf(each)));
}
