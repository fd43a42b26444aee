import { isIP } from 'node:net';
import { checkServerIdentity, type ConnectionOptions, createSecureContext } from 'node:tls';
import { hostOf } from '../credentials/proxy.ts';
import type { Credentials, Identity } from '../credentials/types.ts';

/** Options that accept the API server's certificate when kubectl does. */
export function tlsOptions(credentials: Credentials, { ca, cert, key }: Identity): ConnectionOptions {
  const name = credentials.tlsServerName ?? hostOf(new URL(credentials.server));
  return {
    // Go trusts every certificate that it is given as a CA. Without this option, OpenSSL also wants the root above
    // an intermediate CA, which Rancher and RKE2 do not hand out. With no CA, the option would make Node 20 ignore
    // NODE_EXTRA_CA_CERTS.
    secureContext: createSecureContext({ ca, cert, key, allowPartialTrustChain: ca !== undefined }),
    // `secureContext` overrides this. But if it is left out while NODE_EXTRA_CA_CERTS is set, Deno's agent loads the
    // default CAs, for which it needs --allow-sys=ca.
    ca: [],
    // TLS forbids an IP address as the server name, and the empty string sends none.
    servername: isIP(name) ? '' : name,
    // With no server name, Node would check the certificate against the host that it dialled, which may be a proxy.
    // Go matches only the alternative names, so the common name, on which Node would fall back, is left out.
    checkServerIdentity: (_, certificate) =>
      checkServerIdentity(name, { ...certificate, subject: { ...certificate.subject, CN: '' } }),
    ...(credentials.skipTlsVerify && { rejectUnauthorized: false }),
  };
}
