import { SERVER_LABEL, SERVER_NAME_PREFIX } from '@muster/crd-schema';
import { SHUFFLE_CONFIGURATION } from '../groups.ts';
import type { Hook } from '../review/hook.ts';
import type { Reviewer } from '../review/verdict.ts';

/** Both fail closed, so each must keep every other pod from depending on the webhook. */
export function podHooks(review: Reviewer): Hook[] {
  const shared = { type: 'Validating', configuration: SHUFFLE_CONFIGURATION, review } as const;
  const entry = { sideEffects: 'NoneOnDryRun', timeoutSeconds: 30 };
  // An Eviction has none of its pod's labels.
  const byName = { name: 'shuffle-server', expression: `request.name.startsWith('${SERVER_NAME_PREFIX}')` };
  return [
    {
      ...shared,
      name: 'webhook.for.shuffle.server',
      path: '/validate/pod',
      resource: { apiVersion: 'v1', plural: 'pods' },
      operations: ['DELETE'],
      entry: { ...entry, objectSelector: { matchLabels: { [SERVER_LABEL]: 'true' } } },
    },
    {
      ...shared,
      name: 'webhook.for.shuffle.server.eviction',
      path: '/validate/eviction',
      resource: { apiVersion: 'v1', plural: 'pods/eviction' },
      operations: ['CREATE'],
      entry: { ...entry, matchConditions: [byName] },
    },
  ];
}
