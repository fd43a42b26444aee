import { hasStatus, TransportError } from '@muster/kube-client';

/** An error as one line for the user. */
export function explain(error: unknown): string {
  if (hasStatus(error, 401)) return 'the API server rejected your credentials; log in again';
  // Drop the request from the message: when the API server is unreachable, it does not matter which request failed
  // first.
  if (error instanceof TransportError && !error.sent) {
    return `${error.message.replace(/^.*?: /, '')}; check that the cluster is up and the context is right`;
  }
  return error instanceof Error ? error.message : String(error);
}
