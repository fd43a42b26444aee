import { SERVER_LABEL, SERVER_NAME_PREFIX } from '@muster/crd-schema';
import { SHUFFLE_CONFIGURATION } from '../groups.ts';
import type { Hook } from '../review/hook.ts';
import type { AdmissionHandler } from '../review/verdict.ts';

/**
 * Both hooks fail closed, so each selects only shuffle servers. Other pods can be removed while the webhook is down.
 */
export function podHooks(review: AdmissionHandler): Hook[] {
  const shared = { type: 'Validating', configuration: SHUFFLE_CONFIGURATION, review } as const;
  const entry = { sideEffects: 'NoneOnDryRun', timeoutSeconds: 30 };
  // An Eviction does not carry its pod's labels, so it is selected by name.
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
