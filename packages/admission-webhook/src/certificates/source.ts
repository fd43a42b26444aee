/** Both in PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** The certificate to serve, with the CAs that the API server must trust first. */
export interface ServingCertificate extends KeyPair {
  /** CAs in PEM. Undefined when someone else supplies the `caBundle`. */
  readonly bundle: string | undefined;
}

export interface CertificateSource {
  /**
   * Whether the webhook issues the certificate. If so it also writes the `caBundle`, even if an injector is configured.
   */
  readonly selfIssued: boolean;
  /** `published` holds the bundles that the webhook configurations had just before this call. */
  obtain(published: readonly string[], signal: AbortSignal): Promise<ServingCertificate>;
}
