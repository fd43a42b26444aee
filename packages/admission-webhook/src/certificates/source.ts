/** Both in PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** What to serve, and what the API server must trust before it is served. */
export interface Identity extends KeyPair {
  /** CAs in PEM. Undefined when someone else supplies the `caBundle`. */
  readonly bundle: string | undefined;
}

export interface CertificateSource {
  /** Whether the certificate is ours to make, and so also the `caBundle`, whoever else wants to inject one. */
  readonly selfIssued: boolean;
  /** `published` holds the bundles that the webhook configurations had just before this call. */
  obtain(published: readonly string[], signal: AbortSignal): Promise<Identity>;
}
