import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

interface AuditEvent {
  readonly verb: string;
  readonly user: { readonly username: string };
  readonly objectRef?: { readonly resource: string; readonly namespace?: string; readonly name?: string };
  readonly responseStatus?: { readonly code: number };
  readonly requestURI: string;
}

export interface Audited {
  readonly user: string;
  readonly verb: string;
  readonly resource: string;
  readonly namespace: string | undefined;
  readonly name: string | undefined;
}

/** Reads the API server's audit log of writes. Start the cluster with `apiServerArgs`. */
export class Audit {
  readonly apiServerArgs: readonly string[];
  readonly #directory = mkdtempSync(join(tmpdir(), 'muster-audit-'));

  constructor() {
    const verbs = ['create', 'update', 'patch', 'delete', 'deletecollection'];
    const policy = {
      apiVersion: 'audit.k8s.io/v1',
      kind: 'Policy',
      omitStages: ['RequestReceived'],
      rules: [{ level: 'Metadata', verbs }],
    };
    writeFileSync(join(this.#directory, 'policy'), JSON.stringify(policy));
    this.apiServerArgs = [
      `--audit-policy-file=${this.#directory}/policy`,
      `--audit-log-path=${this.#directory}/log`,
    ];
  }

  /** Returns a function that lists the writes that have succeeded since this call. */
  mark(): () => Audited[] {
    const lines = () => readFileSync(join(this.#directory, 'log'), 'utf8').split('\n').slice(0, -1);
    const from = lines().length;
    return () =>
      lines()
        .slice(from)
        .flatMap((line) => {
          const { verb, user, objectRef, responseStatus, requestURI } = JSON.parse(line) as AuditEvent;
          if (!objectRef || (responseStatus?.code ?? 500) >= 300 || requestURI.includes('dryRun=')) return [];
          const { resource, namespace, name } = objectRef;
          return [{ user: user.username, verb, resource, namespace, name }];
        });
  }

  remove(): void {
    rmSync(this.#directory, { recursive: true, force: true });
  }
}
