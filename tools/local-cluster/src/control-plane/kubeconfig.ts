import { stringify } from 'yaml';
import type { Credentials } from './authority.ts';

export const CONTEXT = 'muster-local';

const base64 = (text: string) => Buffer.from(text).toString('base64');

export function renderKubeconfig(server: string, ca: string, { cert, key }: Credentials): string {
  return stringify(
    {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': CONTEXT,
      contexts: [{ name: CONTEXT, context: { cluster: CONTEXT, user: CONTEXT } }],
      clusters: [{ name: CONTEXT, cluster: { server, 'certificate-authority-data': base64(ca) } }],
      users: [
        { name: CONTEXT, user: { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) } },
      ],
    },
    { lineWidth: 0 },
  );
}
