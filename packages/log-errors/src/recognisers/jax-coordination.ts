import type { Finding } from '../finding.ts';
import type { LogLine } from '../log-lines.ts';

const FAILED_CALL = /^RPC: \/(?:xla\.coordination|tensorflow)\.CoordinationService\/(\w{1,100})/;

/**
 * The last line of JAX's fatal record about its coordination service. That record is longer than a termination message,
 * which therefore holds only its end. In a whole log the record itself is found too, and is preferred.
 */
export function jaxCoordinationErrors(lines: readonly LogLine[]): Finding[] {
  return lines.flatMap((line): Finding[] => {
    const call = FAILED_CALL.exec(line.text)?.[1];
    if (call === undefined) return [];
    const text = `The call ${call} to the coordination service failed`;
    return [
      { type: 'error', kind: 'PeerFailure', text, rank: line.rank, fatality: 'unlikely', lines: [line] },
    ];
  });
}
