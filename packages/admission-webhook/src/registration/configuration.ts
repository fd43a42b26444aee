import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { defineResource, type KubeObject, type Resource } from '@muster/kube-client';
import type { MutatingWebhook } from '@muster/kubernetes-api/admissionregistration/v1';
import type { OwnerReference } from '@muster/kubernetes-api/meta/v1';
import type { Hook } from '../review/hook.ts';
import { REVIEW_VERSIONS } from '../review/request.ts';

/** A validating or a mutating webhook configuration. A mutating entry has all the fields of a validating one. */
export interface Configuration extends KubeObject {
  readonly webhooks?: readonly MutatingWebhook[];
}

const resourceFor = (type: Hook['type']): Resource<Configuration> =>
  defineResource(
    'admissionregistration.k8s.io/v1',
    `${type}WebhookConfiguration`,
    `${type.toLowerCase()}webhookconfigurations`,
    'Cluster',
  );

export const Configurations = { Validating: resourceFor('Validating'), Mutating: resourceFor('Mutating') };

/** Where the API server calls the webhook. A Service is called on port 443. A URL must not end in a slash. */
export type WebhookAddress =
  { readonly service: { readonly namespace: string; readonly name: string } } | { readonly url: string };

/** One webhook configuration as this replica wants it, without the `caBundle`. */
export interface WantedConfiguration {
  readonly resource: Resource<Configuration>;
  readonly name: string;
  readonly webhooks: readonly MutatingWebhook[];
  readonly digest: string;
  /** If unset, the stored owner references are left as they are. */
  readonly owner?: OwnerReference | undefined;
}

/**
 * Holds a digest of the entries as written. Another digest means that the writer has other flags or another version.
 */
export const DIGEST_ANNOTATION = 'muster/registration';
const INJECTORS = /^(cert-manager\.io\/inject-|service\.beta\.openshift\.io\/inject-cabundle$)/;

export function hostOf(address: WebhookAddress): string {
  if ('url' in address) return new URL(address.url).hostname.replace(/^\[|\]$/g, '');
  return `${address.service.name}.${address.service.namespace}.svc`;
}

export function configurationsFor(
  hooks: readonly Hook[],
  address: WebhookAddress,
  namespace: string | undefined,
): WantedConfiguration[] {
  const firsts = new Map(hooks.map((hook) => [`${hook.type}/${hook.configuration}`, hook]));
  return [...firsts.values()].map(({ type, configuration }) => {
    const webhooks = hooks
      .filter((hook) => hook.type === type && hook.configuration === configuration)
      .map((hook) => entryFor(hook, address, namespace));
    const digest = createHash('sha256').update(JSON.stringify(webhooks)).digest('hex').slice(0, 16);
    return { resource: Configurations[type], name: configuration, webhooks, digest };
  });
}

/** Every default is stated, so that the entry can be compared with the one that the API server has stored. */
function entryFor(hook: Hook, address: WebhookAddress, namespace: string | undefined): MutatingWebhook {
  const { name, path, resource, operations } = hook;
  const [version = '', group = ''] = resource.apiVersion.split('/').reverse();
  const rule = {
    apiGroups: [group],
    apiVersions: [version],
    resources: [resource.plural],
    operations: [...operations],
    scope: resource.namespaced === false ? 'Cluster' : 'Namespaced',
  };
  return {
    name,
    clientConfig:
      'url' in address ? { url: address.url + path } : { service: { ...address.service, path, port: 443 } },
    rules: [rule],
    admissionReviewVersions: [...REVIEW_VERSIONS],
    failurePolicy: 'Fail',
    // The two versions of MPIJob have different schemas, and an entry each. If a CRD served both, `Equivalent`
    // would send every job to both entries.
    matchPolicy: 'Exact',
    namespaceSelector: namespace ? { matchLabels: { 'kubernetes.io/metadata.name': namespace } } : {},
    objectSelector: {},
    sideEffects: 'None',
    timeoutSeconds: 10,
    ...(hook.type === 'Mutating' && { reinvocationPolicy: 'Never' }),
    ...hook.entry,
  };
}

/** The distinct `caBundle`s of these configurations, in PEM. An entry that has none counts as having an empty one. */
export function bundlesOf(...stored: readonly (Configuration | undefined)[]): string[] {
  const bundles = stored
    .flatMap((each) => each?.webhooks ?? [])
    .map(({ clientConfig }) => clientConfig.caBundle ?? '');
  return [...new Set(bundles)].map((bundle) => Buffer.from(bundle, 'base64').toString());
}

export function hasInjector(stored: Configuration | undefined): boolean {
  return Object.keys(stored?.metadata?.annotations ?? {}).some((key) => INJECTORS.test(key));
}

/** What to store, or undefined if nothing would change. Without a `bundle` the stored one stays. */
export function updatedConfiguration(
  stored: Configuration | undefined,
  { name, webhooks: entries, digest, owner }: Omit<WantedConfiguration, 'resource'>,
  bundle: string | undefined,
): Configuration | undefined {
  const before = stored?.webhooks ?? [];
  const caBundle =
    bundle === undefined
      ? before.map(({ clientConfig }) => clientConfig.caBundle).find(Boolean)
      : Buffer.from(bundle).toString('base64');
  const webhooks = entries.map((entry) => {
    // Some managed clusters add expressions that exempt their own namespaces, and would add them again if removed.
    const matchExpressions = before.find((each) => each.name === entry.name)?.namespaceSelector
      ?.matchExpressions;
    return {
      ...entry,
      clientConfig: { ...entry.clientConfig, ...(caBundle && { caBundle }) },
      namespaceSelector: { ...entry.namespaceSelector, ...(matchExpressions && { matchExpressions }) },
    };
  });
  const annotations = stored?.metadata?.annotations;
  const owners = stored?.metadata?.ownerReferences ?? [];
  const isOwned = !owner || owners.some(({ uid }) => uid === owner.uid);
  if (annotations?.[DIGEST_ANNOTATION] === digest && isOwned && isDeepStrictEqual(webhooks, before))
    return undefined;
  return {
    metadata: {
      ...stored?.metadata,
      name,
      annotations: { ...annotations, [DIGEST_ANNOTATION]: digest },
      ...(!isOwned && { ownerReferences: [...owners.filter(({ kind }) => kind !== owner.kind), owner] }),
    },
    webhooks,
  };
}
