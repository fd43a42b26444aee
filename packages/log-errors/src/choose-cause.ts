import type { ErrorFinding, ExitFinding } from './finding.ts';

/**
 * The finding that best explains the failure, in this order:
 *
 * 1. A process's own error.
 * 2. A signal that did not follow from an error.
 * 3. An error that was probably caught, since a program may log an exception and then exit.
 * 4. The exit of a rank that printed no error, if only other ranks lost their peer.
 * 5. A lost peer.
 * 6. Any exit.
 */
export function chooseCause(
  errors: readonly ErrorFinding[],
  exits: readonly ExitFinding[],
): ErrorFinding | ExitFinding | undefined {
  const reported = exits.find(({ rank }) => rank !== undefined) ?? exits[0];
  const own = errors.filter(({ kind }) => kind !== 'PeerFailure');
  const peers = errors.filter(({ kind }) => kind === 'PeerFailure');
  const fatal = own.filter(({ fatality }) => fatality !== 'unlikely');
  const best = (candidates: readonly ErrorFinding[]): ErrorFinding | undefined => {
    const error = mostSpecific(candidates, reported?.rank);
    return error && { ...error, rank: error.rank ?? rankOfUnprefixed(error, errors, reported) };
  };
  const exitedSilently =
    reported?.rank !== undefined && peers.every(({ rank }) => rank !== undefined && rank !== reported.rank);
  return (
    best(fatal) ??
    unexplainedSignal(exits, peers) ??
    best(own) ??
    (exitedSilently ? reported : best(peers)) ??
    reported
  );
}

/** Each preference narrows the candidates, unless none meets it. Of those left, the last is the one that ended the process. */
function mostSpecific(
  errors: readonly ErrorFinding[],
  reportedRank: number | undefined,
): ErrorFinding | undefined {
  const preferences: ((error: ErrorFinding) => boolean)[] = [
    ({ fatality }) => fatality !== 'unlikely',
    ({ rank }) => rank !== undefined && rank === reportedRank,
    ({ file }) => file !== undefined,
    ({ rank }) => rank !== undefined,
  ];
  const preferred = preferences.reduce(
    (left, prefers) => (left.some(prefers) ? left.filter(prefers) : left),
    errors,
  );
  // Among several ranks, the first to print an error is the likeliest to have caused the errors of the others.
  return preferred.findLast(({ rank }) => rank === preferred[0]?.rank);
}

/** An error with no prefix belongs to the rank that the launcher reports, unless another error may be that rank's. */
function rankOfUnprefixed(
  error: ErrorFinding,
  errors: readonly ErrorFinding[],
  reported: ExitFinding | undefined,
): number | undefined {
  const mayBeOfReportedRank = ({ rank, text, fatality }: ErrorFinding): boolean =>
    text !== error.text && fatality !== 'unlikely' && (rank === undefined || rank === reported?.rank);
  return errors.some(mayBeOfReportedRank) ? undefined : reported?.rank;
}

function unexplainedSignal(
  exits: readonly ExitFinding[],
  peers: readonly ErrorFinding[],
): ExitFinding | undefined {
  const ranksThatLostPeer = new Set(peers.map(({ rank }) => rank));
  // NCCL's watchdog and JAX abort a process that has lost a peer, and a process can crash on its way out after such an error.
  const followsLostPeer = ({ rank, signal }: ExitFinding): boolean =>
    (rank !== undefined && ranksThatLostPeer.has(rank)) ||
    (signal === 'SIGABRT' && (rank === undefined ? peers.length > 0 : ranksThatLostPeer.has(undefined)));
  const signals = exits.filter((exit) => exit.signal !== undefined && !followsLostPeer(exit));
  // The process knows where it was, and its launcher knows its rank.
  const chosen = signals.find(({ file }) => file !== undefined) ?? signals[0];
  const ranked = signals.find(({ signal, rank }) => signal === chosen?.signal && rank !== undefined);
  return chosen && { ...chosen, rank: chosen.rank ?? ranked?.rank };
}
