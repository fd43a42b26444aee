import { randomUUID } from 'node:crypto';
import { beforeAll, expect } from '@jest/globals';
import { type RulesOptions, webhookRules } from '@muster/admission-webhook';
import { defineResource, type KubeObject } from '@muster/kube-client';
import { startWebhook, type Webhook, type WebhookOptions } from '@muster/local-cluster';
import type { MutatingWebhookConfiguration } from '@muster/kubernetes-api/admissionregistration/v1';
import type { Secret } from '@muster/kubernetes-api/core/v1';
import { grant } from '../clusters/rbac.fixture.ts';
import { type ClusterSource, TestEnv } from '../clusters/use-cluster.fixture.ts';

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

export const WEBHOOK_NAMESPACE = 'kube-system';
export const TRAINING = 'validator.training-operator.kubeflow.org';

export interface StartOptions extends WebhookOptions {
  /** The webhook has only the RBAC permissions that `webhookRules` gives for these options. */
  readonly rbac?: RulesOptions;
  /** The one namespace in which it has permissions on pods and RemoteShuffleServices. */
  readonly serves?: string;
}

/** A control plane on which the tests may register webhooks. Those affect every namespace, so no other file is on it. */
export class WebhookEnv extends TestEnv {
  readonly #webhooks: Webhook[] = [];
  readonly #kubeconfigs = new Map<string, Promise<string>>();

  constructor(source: ClusterSource = 'exclusive') {
    super(source);
    beforeAll(() => this.onClose(() => this.uninstall()));
  }

  async startWebhook({ rbac = {}, serves, args = [], ...options }: StartOptions = {}): Promise<Webhook> {
    const key = JSON.stringify([rbac, serves]);
    const kubeconfig = this.#kubeconfigs.get(key) ?? this.#createUser(rbac, serves);
    this.#kubeconfigs.set(key, kubeconfig);
    const webhook = await startWebhook(this.cluster, {
      kubeconfig: await kubeconfig,
      args: ['--check-period=300ms', ...args],
      ...options,
    });
    this.#webhooks.push(webhook);
    return webhook;
  }

  /** Leaves the cluster as if no webhook had ever run, and fails if RBAC denied one of them a request. */
  async uninstall(): Promise<void> {
    const webhooks = this.#webhooks.splice(0);
    await Promise.all(webhooks.map((webhook) => webhook.kill()));
    for (const resource of [Validating, Mutating, Secrets]) {
      for (const { metadata } of await this.client.list<KubeObject>(resource))
        await this.client.delete(resource, metadata);
    }
    expect(webhooks.map((webhook) => webhook.logs()).join('')).not.toMatch(/forbidden/i);
  }

  async #createUser(rbac: RulesOptions, serves: string | undefined): Promise<string> {
    const user = `webhook-${randomUUID()}`;
    const { cluster, served, own } = webhookRules(rbac);
    await grant(this.client, user, own, WEBHOOK_NAMESPACE);
    await grant(this.client, user, served, serves);
    await grant(this.client, user, cluster);
    return this.cluster.kubeconfigFor(user);
  }
}
