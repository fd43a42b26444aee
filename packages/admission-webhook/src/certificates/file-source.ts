import { readFile } from 'node:fs/promises';
import { ConfigError } from '@muster/kube-client';
import { certificatesIn, leafOf, toBundle } from './inspect.ts';
import type { CertificateSource } from './source.ts';

export interface CertificateFiles {
  readonly cert: string;
  readonly key: string;
  /** Without a CA file, the webhook does not write the `caBundle`. */
  readonly ca?: string | undefined;
}

/**
 * Reads the files on every call. The kubelet updates a mounted Secret by swapping a symlink, which a file watch would
 * miss.
 */
export function fileSource(files: CertificateFiles): CertificateSource {
  return {
    selfIssued: false,
    async obtain(published) {
      const pair = { cert: await read(files.cert), key: await read(files.key) };
      if (!leafOf(pair))
        throw new ConfigError(`${files.cert} and ${files.key} must be a certificate and its key, in PEM`);
      if (files.ca === undefined) return { ...pair, bundle: undefined };
      const ca = await read(files.ca);
      if (certificatesIn(ca).length === 0) throw new ConfigError(`${files.ca} holds no certificate in PEM`);
      return { ...pair, bundle: bundleWith(ca, published) };
    },
  };
}

/**
 * The `caBundle` to publish for `ca`. Replicas receive new files at different times, so the previous CAs stay in the
 * bundle, and a replica that still has the old file does not remove the new CA.
 */
export function bundleWith(ca: string, published: readonly string[]): string {
  const own = certificatesIn(ca);
  const earlier = certificatesIn(...published);
  const all = certificatesIn(ca, ...published);
  return toBundle(all.length === earlier.length ? earlier : all.slice(0, 2 * own.length));
}

async function read(file: string): Promise<string> {
  try {
    return await readFile(file, 'utf8');
  } catch (error) {
    throw new ConfigError(`cannot read ${file}: ${(error as Error).message}`, { cause: error });
  }
}
