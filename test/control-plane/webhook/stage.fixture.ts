import { afterAll, beforeAll, expect, jest } from '@jest/globals';
import { type RulesOptions, webhookRules } from '@muster/admission-webhook';
import { connect, type Connection, defineResource, type KubeObject, Namespaces } from '@muster/kube-client';
import {
  type Cluster,
  eventually,
  installCrds,
  startControlPlane,
  startWebhook,
  type Webhook,
  type WebhookOptions,
} from '@muster/local-cluster';
import type { MutatingWebhookConfiguration } from '@muster/kubernetes-api/admissionregistration/v1';
import type { Secret } from '@muster/kubernetes-api/core/v1';
import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';

const RBAC = 'rbac.authorization.k8s.io';

const configurations = (type: string) =>
  defineResource<Omit<MutatingWebhookConfiguration, 'kind'>>(
    'admissionregistration.k8s.io/v1',
    `${type}WebhookConfiguration`,
    `${type.toLowerCase()}webhookconfigurations`,
    'Cluster',
  );
export const Validating = configurations('Validating');
export const Mutating = configurations('Mutating');
export const Secrets = defineResource<Secret>('v1', 'Secret', 'secrets');
const AccessReviews = defineResource<KubeObject & { spec: object; status?: { allowed: boolean } }>(
  'authorization.k8s.io/v1',
  'SubjectAccessReview',
  'subjectaccessreviews',
  'Cluster',
);

export const HOME = 'kube-system';
export const TRAINING = 'validator.training-operator.kubeflow.org';

export interface StartOptions extends WebhookOptions {
  /** The webhook has only the rights that `webhookRules` gives for these. */
  readonly rights?: RulesOptions;
  /** The one namespace in which it may touch pods and services. */
  readonly serves?: string;
}

/** A control plane for one file's tests. */
export class Stage {
  cluster!: Cluster;
  client!: Connection;
  /** What the API server has passed on to `client`. */
  readonly warnings: string[] = [];
  readonly #webhooks: Webhook[] = [];
  readonly #kubeconfigs = new Map<string, Promise<string>>();
  #count = 0;

  constructor({
    controllerManager = false,
    crds,
  }: { controllerManager?: boolean; crds?: () => string } = {}) {
    jest.setTimeout(240_000);
    beforeAll(async () => {
      this.cluster = await startControlPlane({ controllerManager });
      const onWarning = (text: string) => this.warnings.push(text);
      this.client = connect({ kubeconfig: this.cluster.kubeconfig, onWarning });
      await installCrds(this.cluster, crds?.());
    });
    afterAll(async () => {
      await Promise.all(this.#webhooks.map((webhook) => webhook.kill()));
      this.client?.close();
      await this.cluster?.stop();
    });
  }

  async namespace(): Promise<string> {
    const name = `test-${++this.#count}`;
    await this.client.create(Namespaces, { metadata: { name } });
    return name;
  }

  async start({ rights = {}, serves, args = [], ...options }: StartOptions = {}): Promise<Webhook> {
    const key = JSON.stringify([rights, serves]);
    const kubeconfig = this.#kubeconfigs.get(key) ?? this.#grant(rights, serves);
    this.#kubeconfigs.set(key, kubeconfig);
    const webhook = await startWebhook(this.cluster, {
      kubeconfig: await kubeconfig,
      args: ['--check-period=300ms', ...args],
      ...options,
    });
    this.#webhooks.push(webhook);
    return webhook;
  }

  /** Leaves the cluster as if no webhook had ever run, and fails if the rules refused one anything. */
  async uninstall(): Promise<void> {
    const webhooks = this.#webhooks.splice(0);
    await Promise.all(webhooks.map((webhook) => webhook.kill()));
    for (const resource of [Validating, Mutating, Secrets]) {
      for (const { metadata } of await this.client.list<KubeObject>(resource))
        await this.client.delete(resource, metadata);
    }
    expect(webhooks.map((webhook) => webhook.logs()).join('')).not.toMatch(/forbidden/i);
  }

  async allows(user: string, resourceAttributes: object): Promise<boolean | undefined> {
    return (await this.client.create(AccessReviews, { spec: { user, resourceAttributes } })).status?.allowed;
  }

  async #grant(rights: RulesOptions, serves: string | undefined): Promise<string> {
    const user = `webhook-${++this.#count}`;
    const { cluster, served, own } = webhookRules(rights);
    await this.#bind(user, 'own', own, HOME);
    await this.#bind(user, 'served', served, serves);
    await this.#bind(user, 'cluster', cluster);
    return this.cluster.kubeconfigFor(user);
  }

  async #bind(user: string, part: string, rules: PolicyRule[], namespace?: string): Promise<void> {
    const [rule] = rules;
    if (!rule) return;
    const kind = namespace ? 'Role' : 'ClusterRole';
    const metadata = { namespace, name: `${user}-${part}` };
    const create = (kind: string, fields: object) =>
      this.client.create(
        defineResource(`${RBAC}/v1`, kind, `${kind.toLowerCase()}s`, namespace ? 'Namespaced' : 'Cluster'),
        { metadata, ...fields },
      );
    await create(kind, { rules });
    await create(`${kind}Binding`, {
      roleRef: { apiGroup: RBAC, kind, name: metadata.name },
      subjects: [{ apiGroup: RBAC, kind: 'User', name: user }],
    });
    const attributes = {
      namespace,
      group: rule.apiGroups?.[0],
      resource: rule.resources?.[0],
      verb: rule.verbs[0],
    };
    await eventually(async () => expect(await this.allows(user, attributes)).toBe(true));
  }
}
