import { ServerGuard } from '@muster/admission-webhook';
import { ApiError } from '@muster/kube-client';
import type { Stage } from '../stage/stage.ts';
import type { ApiServer } from './api-server.ts';

const ignore = (): void => undefined;

/** Has the webhook's own guard review every deletion of a pod. */
export function guardServers({ client, clock }: Stage, api: ApiServer): void {
  const log = { debug: ignore, info: ignore, warn: ignore, error: ignore };
  const guard = new ServerGuard({
    client,
    clock,
    log,
    ignoreLastApps: false,
    cachedService: () => undefined,
  });
  api.admit = async (pod, { uid }, username) => {
    const request = { oldObject: { ...pod }, options: { preconditions: { uid } }, userInfo: { username } };
    const verdict = await guard.review({ uid: 'review', operation: 'DELETE', ...request });
    if (!verdict.allowed) throw new ApiError(403, verdict.reason, verdict.message);
  };
}
