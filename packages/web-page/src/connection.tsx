import type { ConnectionReply } from '@muster/command-line/page';
import type { VNode } from 'preact';
import { sentence } from './format.ts';
import { Badge } from './parts/badge.tsx';
import type { Polled } from './use-reply.ts';

interface Props {
  readonly connection: Polled<ConnectionReply>;
}

export function ConnectionState({ connection: { data, failure } }: Props): VNode {
  const isLost = failure ?? data?.problem;
  return (
    <div class="connection">
      {data && (
        <span class="scope">
          {data.namespace === undefined ? 'All namespaces' : `Namespace ${data.namespace}`}
          {data.as && ` as ${data.as}`}
          <span class="wide-only"> · {data.server.replace(/^https?:\/\//, '')}</span>
        </span>
      )}
      {isLost ? <Badge tone="bad">Not live</Badge> : data && <Badge tone="good">Live</Badge>}
    </div>
  );
}

export function ConnectionNotice({ connection }: Props): VNode {
  const [title, advice] = problemOf(connection) ?? [];
  return (
    <div class="banner" role="alert">
      {title && (
        <p>
          <strong>{title}</strong> {advice}
        </p>
      )}
    </div>
  );
}

function problemOf({ data, failure }: Props['connection']): [string, string] | undefined {
  const stale = 'This is the last known state, and the page keeps trying.';
  if (failure?.status === 401)
    return [
      'kubectl muster ui has been started again.',
      'Each run has its own token. Open the URL that it printed.',
    ];
  if (failure)
    return ['The connection to kubectl muster ui is lost.', `${stale} Check that the command still runs.`];
  if (data?.problem)
    return [
      'The connection to the API server is lost.',
      `${stale} ${sentence(`last error: ${data.problem}`)}`,
    ];
  return undefined;
}
