import type { ReconcileContext } from '../reconcile-context.ts';
import type { ServerPod } from '../server-source.ts';

/** A shuffle server registers about twenty seconds after its container starts. This leaves time to pull an image too. */
const SLOW_REPLACEMENT_MS = 5 * 60_000;

/**
 * Gives what an upgrade must wait for before it removes a shuffle server, if anything. It would otherwise trade one that
 * works for a pod that is unlikely to.
 */
export function upgradeBlocker(
  { shuffle, record, servers, now }: ReconcileContext,
  isConfigured: boolean,
): (server: ServerPod) => string | undefined {
  if (!isConfigured)
    return () =>
      `ConfigMap ${shuffle.spec.configMapName} to be usable, since its replacement could not start without it`;

  const unregistered = record.drains.flatMap(({ pod, uid, cause, step, unproven }) => {
    const server = servers.get(pod);
    const isReplacement = server?.metadata.uid === uid ? unproven : step === 'Replacing';
    return server && cause === 'Upgrade' && isReplacement ? [server] : [];
  });
  const failing = unregistered.find(
    ({ problem, createdAt }) => problem !== undefined || now - createdAt > SLOW_REPLACEMENT_MS,
  );
  // A corrected spec or a rollback must be able to replace the failing pods themselves.
  return (server) =>
    failing && server.mayHoldData && !unregistered.includes(server)
      ? `the new pod ${failing.metadata.name} to register, since an upgrade stops at a replacement that does not`
      : undefined;
}
