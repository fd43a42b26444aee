import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RequestCounts } from '../report/traffic.ts';

/** Longer than any pause within an operator's work, such as that of an event which waits for an empty queue. */
const QUIET_MS = 3_000;
const POLL_MS = 250;

export interface LoggedRequest {
  /** Such as `create pods`, or `update pytorchjobs/status (409)` if it was refused. */
  readonly key: string;
  /** When it reached the API server, in milliseconds since the epoch. */
  readonly receivedAt: number;
}

interface AuditEvent {
  readonly verb: string;
  readonly requestURI: string;
  readonly objectRef?: { readonly resource?: string; readonly subresource?: string };
  readonly responseStatus?: { readonly code: number };
  readonly requestReceivedTimestamp: string;
}

/** One user's requests, from the API server's audit log. Start the cluster with `apiServerArgs`. */
export class RequestLog {
  readonly apiServerArgs: readonly string[];
  readonly #directory = mkdtempSync(join(tmpdir(), 'muster-requests-'));
  readonly #file = join(this.#directory, 'log');

  constructor(user: string, { withLeases = false } = {}) {
    const policy = {
      apiVersion: 'audit.k8s.io/v1',
      kind: 'Policy',
      omitStages: ['RequestReceived'],
      rules: [
        // A leader renews its Lease for ever, so with those requests the log would never be quiet.
        ...(withLeases ? [] : [{ level: 'None', resources: [{ group: 'coordination.k8s.io' }] }]),
        // A watch is logged once, when it opens.
        { level: 'Metadata', users: [user], verbs: ['watch'], omitStages: ['ResponseComplete'] },
        // A log counts as a long request too, and would be logged both when it starts and when it ends.
        { level: 'Metadata', users: [user], omitStages: ['ResponseStarted'] },
      ],
    };
    const policyFile = join(this.#directory, 'policy');
    writeFileSync(policyFile, JSON.stringify(policy));
    this.apiServerArgs = [`--audit-policy-file=${policyFile}`, `--audit-log-path=${this.#file}`];
  }

  read(): LoggedRequest[] {
    return parseAuditLog(readFileSync(this.#file, 'utf8'));
  }

  /** Resolves once the user has sent nothing for a few seconds. */
  async untilQuiet(signal: AbortSignal): Promise<void> {
    do await sleep(POLL_MS, undefined, { signal });
    while (Date.now() - statSync(this.#file).mtimeMs < QUIET_MS);
  }

  remove(): void {
    rmSync(this.#directory, { recursive: true, force: true });
  }
}

/** A last line with no line break is still being written, and is left out. */
export function parseAuditLog(log: string): LoggedRequest[] {
  return log
    .split('\n')
    .slice(0, -1)
    .map((line) => {
      const event = JSON.parse(line) as AuditEvent;
      return { key: keyOf(event), receivedAt: Date.parse(event.requestReceivedTimestamp) };
    });
}

function keyOf({ verb, objectRef, requestURI, responseStatus }: AuditEvent): string {
  const { resource = requestURI.replace(/\?.*/, ''), subresource } = objectRef ?? {};
  const code = responseStatus?.code ?? 200;
  return `${verb} ${resource}${subresource ? `/${subresource}` : ''}${code >= 400 ? ` (${code})` : ''}`;
}

export function countByKey(requests: readonly LoggedRequest[]): RequestCounts {
  const counts: Record<string, number> = {};
  for (const { key } of requests) counts[key] = (counts[key] ?? 0) + 1;
  return counts;
}
