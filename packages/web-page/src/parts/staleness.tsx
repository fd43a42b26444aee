import type { VNode } from 'preact';
import { sentence } from '../format.ts';
import type { Failure } from '../use-reply.ts';

/** The banner at the top of the page tells of a lost connection, which has one of these statuses. */
const LOST_CONNECTION = [0, 401, 503];

/** Says why a view that has been shown is no longer current. */
export function Staleness({ failure }: { failure: Failure | undefined }): VNode | null {
  if (!failure || LOST_CONNECTION.includes(failure.status)) return null;
  return (
    <p class="notice" role="status">
      <strong>
        {failure.status === 404
          ? 'It has been deleted.'
          : sentence(`it could not be read again: ${failure.message}`)}
      </strong>{' '}
      This is its last known state.
    </p>
  );
}
