import { API_GROUPS, webhookRules } from '@muster/admission-webhook';
import { shuffleRules } from '@muster/rss-controller';
import { frameworks, trainingRules } from '@muster/training-job-controller';
import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';

type Scope = 'cluster' | 'served' | 'own';
type Scoped = Partial<Record<Scope, PolicyRule[]>>;

/** Any other resource is needed wherever the owners are. */
const SCOPES: Readonly<Record<string, Scope>> = {
  nodes: 'cluster',
  priorityclasses: 'cluster',
  leases: 'own',
};
const FOR_GANGS = ['podgroups', 'priorityclasses'];

/** A Role cannot grant what is cluster-scoped, and a rule may name resources of both sorts. */
function byScope(rules: readonly PolicyRule[]): Scoped {
  const scoped: Scoped = {};
  for (const rule of rules) {
    for (const scope of ['cluster', 'served', 'own'] as const) {
      const resources = rule.resources?.filter((resource) => (SCOPES[resource] ?? 'served') === scope) ?? [];
      if (resources.length > 0) (scoped[scope] ??= []).push({ ...rule, resources });
    }
  }
  return scoped;
}

/** The rights that the code declares, in the pieces that the templates put together. */
export function chartRights(): object {
  const shared = trainingRules([]);
  const isShared = (rule: PolicyRule) => shared.some((each) => JSON.stringify(each) === JSON.stringify(rule));
  const isForGangs = ({ resources = [] }: PolicyRule) => resources.every((each) => FOR_GANGS.includes(each));
  const kinds = frameworks.map((framework) => [
    framework.kind.kind,
    byScope(trainingRules([framework]).filter((rule) => !isShared(rule))),
  ]);
  // The templates fill in the words that start with $.
  const groups = API_GROUPS.map((group) => {
    const { cluster, served } = webhookRules({ groups: [group], owners: ['$OWNER'] });
    return [group, { cluster, served }];
  });
  return {
    training: {
      always: byScope(shared.filter((rule) => !isForGangs(rule))),
      gang: byScope(shared.filter(isForGangs)),
      kinds: Object.fromEntries(kinds),
    },
    shuffle: byScope(shuffleRules),
    webhook: { own: webhookRules({ secret: '$SECRET' }).own, groups: Object.fromEntries(groups) },
  };
}
