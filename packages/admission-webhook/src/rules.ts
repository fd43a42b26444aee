import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';
import {
  API_GROUPS,
  type ApiGroup,
  homeOf,
  SHUFFLE_CONFIGURATION,
  SHUFFLE_GROUP,
  TRAINING_CONFIGURATION,
  TRAINING_GROUP,
} from './groups.ts';

export interface RulesOptions {
  /** Both by default. */
  readonly groups?: readonly ApiGroup[];
  /** The Secret's name if it is not the default one, or false for certificates from files. */
  readonly secret?: string | false;
  /** True by default. */
  readonly register?: boolean;
  /** The ClusterRoles that `--owner` names. */
  readonly owners?: readonly string[];
}

export interface WebhookRules {
  /** On cluster-scoped resources, so they need a ClusterRoleBinding. */
  readonly cluster: PolicyRule[];
  /** In every namespace that is served. */
  readonly served: PolicyRule[];
  /** In the webhook's own namespace only. */
  readonly own: PolicyRule[];
}

const ADMISSION = 'admissionregistration.k8s.io';

const rule = (group: string, resource: string, verbs: string[]): PolicyRule => ({
  apiGroups: [group],
  resources: [resource],
  verbs,
});

/** RBAC cannot limit a creation by name. */
const keep = (group: string, resource: string, resourceNames: string[], more: string[] = []): PolicyRule[] =>
  resourceNames.length === 0
    ? []
    : [
        rule(group, resource, ['create']),
        { ...rule(group, resource, ['get', 'update', ...more]), resourceNames },
      ];

/** All that the webhook needs when it is run in this way, and no more. */
export function webhookRules(options: RulesOptions = {}): WebhookRules {
  const { groups = API_GROUPS, secret = homeOf(groups).secret, register = true, owners = [] } = options;
  // Some clusters let only those who may delete an object change its owners.
  const toOwn = owners.length > 0 ? ['delete'] : [];
  const forShuffle = <T>(...items: T[]): T[] => (groups.includes(SHUFFLE_GROUP) ? items : []);
  const mutating = forShuffle(SHUFFLE_CONFIGURATION);
  const validating = groups.includes(TRAINING_GROUP) ? [TRAINING_CONFIGURATION, ...mutating] : mutating;
  return {
    cluster: [
      ...keep(ADMISSION, 'validatingwebhookconfigurations', register ? validating : [], toOwn),
      ...keep(ADMISSION, 'mutatingwebhookconfigurations', register ? mutating : [], toOwn),
      ...owners.map((name) => ({
        ...rule('rbac.authorization.k8s.io', 'clusterroles', ['get']),
        resourceNames: [name],
      })),
      ...forShuffle(rule('', 'nodes', ['get']), rule('node.k8s.io', 'runtimeclasses', ['get'])),
    ],
    served: forShuffle(
      rule('', 'pods', ['get', 'patch']),
      rule(SHUFFLE_GROUP, 'remoteshuffleservices', ['get', 'list', 'watch']),
    ),
    own: keep('', 'secrets', secret === false ? [] : [secret]),
  };
}
