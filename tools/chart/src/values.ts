import { TrainingAnnotation, trainingKinds } from '@muster/crd-schema';
import * as z from 'zod';

const LABEL = '[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?';
const SUBDOMAIN = `${LABEL}(\\.${LABEL})*`;
const REPOSITORY = '[a-zA-Z0-9][-a-zA-Z0-9._]*(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*';
const TAG = '[a-zA-Z0-9_][-a-zA-Z0-9._]{0,127}';

const matching = (pattern: string) => z.string().regex(new RegExp(`^${pattern}$`));
const emptyOr = (pattern: string) => matching(`(${pattern})?`);
const texts = z.record(z.string(), z.string());
const labels = z.record(z.string(), emptyOr('[a-zA-Z0-9]([-a-zA-Z0-9._]{0,61}[a-zA-Z0-9])?'));
const anything = z.looseObject({});
const named = z.array(z.looseObject({ name: z.string() }));
const quantity = z.union([z.number().min(0), matching('[0-9]+(\\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i|e[0-9]+)?')]);
const amounts = z.record(z.string(), quantity).optional();

const { restartRequested, ...policies } = TrainingAnnotation;
const jobDefault = z.union([z.string(), z.int(), z.array(anything)]).optional();

/** What each of the three apps takes. */
export const workload = {
  replicas: z.int().min(1).max(100).describe('Pods of each Deployment. To stop them all, use `paused`'),
  resources: z.strictObject({ requests: amounts, limits: amounts }).describe('Of its container'),
  image: emptyOr(`${REPOSITORY}(:${TAG})?(@sha256:[0-9a-f]{64})?`).describe(
    'A whole reference, such as one with a digest, in place of `image.registry` and `image.tag`',
  ),
  extraArgs: z
    .array(matching('-[\\s\\S]+'))
    .describe('More flags, each as `--name=value`. One that the rights, ports or Leases follow is refused'),
  env: named.describe('As in a container'),
  volumes: named.describe('As in a pod, for an init container template or certificate files'),
  volumeMounts: named.describe('As in a container'),
};

export const values = z.strictObject({
  paused: z.boolean().describe('Give every Deployment 0 replicas, to install beside a running Go operator'),
  watchNamespace: emptyOr(LABEL).describe('Serve only this namespace, under Roles. It must exist'),
  logLevel: z.enum(['debug', 'info', 'warn', 'error']).describe('`debug`, `info`, `warn` or `error`'),
  image: z.strictObject({
    registry: matching(REPOSITORY).describe('Each image is `REGISTRY/APP:TAG`'),
    tag: emptyOr(TAG).describe("The chart's `appVersion` if empty"),
    pullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']).describe('As in a container'),
    pullSecrets: z.array(matching(SUBDOMAIN)).describe("Names of Secrets in the release's namespace"),
  }),
  crds: z.strictObject({
    install: z.boolean().describe('Install the missing CRDs, and upgrade those that this release installed'),
  }),
  userRoles: z
    .boolean()
    .describe('Add the kinds to the `view`, `edit` and `admin` roles, and to those of Kubeflow'),
  disruptionBudgets: z.boolean().describe('Let evictions take one pod of a Deployment at a time'),
  pods: z.strictObject({
    labels: labels.describe("For all of Muster's pods"),
    annotations: texts.describe("For all of Muster's pods"),
    nodeSelector: labels.describe('As in a pod'),
    tolerations: z.array(anything).describe('As in a pod'),
    affinity: z
      .strictObject({ nodeAffinity: anything, podAffinity: anything, podAntiAffinity: anything })
      .partial()
      .describe('As in a pod. Replicas already prefer different nodes'),
    priorityClassName: emptyOr(SUBDOMAIN).describe('As in a pod'),
  }),
  trainingOperator: z.strictObject({
    enabled: z.boolean().describe("Run `kubeflow.org`'s training jobs"),
    kinds: z
      .array(z.enum(trainingKinds.map(({ kind }) => kind)))
      .min(1)
      .meta({ uniqueItems: true })
      .describe('The kinds to run. CRDs, rights and validation follow'),
    deploymentPerKind: z.boolean().describe('Give each kind its own Deployment, account and Lease'),
    gangScheduler: emptyOr(SUBDOMAIN).describe('`volcano`, or the name of a scheduler-plugins scheduler'),
    jobDefaults: z
      .strictObject(Object.fromEntries(Object.values(policies).map((key) => [key, jobDefault])))
      .describe(
        '`muster/` annotations for every job that does not set them. The operator checks their values',
      ),
    ...workload,
  }),
  rssOperator: z.strictObject({
    enabled: z.boolean().describe("Run `uniffle.apache.org`'s shuffle services. Needs the webhook"),
    ...workload,
  }),
  webhookServer: z.strictObject({
    enabled: z.boolean().describe('Run the webhook, if it has anything to serve'),
    validateJobs: z
      .boolean()
      .describe("Validate training jobs too. On Muster's CRDs this only adds warnings"),
    allowedCallers: z
      .array(
        z.strictObject({ ipBlock: anything, namespaceSelector: anything, podSelector: anything }).partial(),
      )
      .describe('NetworkPolicy peers, such as `{ipBlock: {cidr: 192.0.2.0/28}}`, that alone may call it'),
    ...workload,
  }),
  monitoring: z.strictObject({
    serviceMonitor: z.boolean().describe("A metrics Service, and the Prometheus Operator's ServiceMonitor"),
    alerts: z.boolean().describe('A PrometheusRule. Needs `serviceMonitor`'),
    dashboard: z.boolean().describe("A ConfigMap that Grafana's dashboard sidecar finds"),
    labels: labels.describe('For those three, so that your Prometheus selects them'),
  }),
  // Helm adds this when the chart is a dependency.
  global: anything.optional(),
});

export function valuesSchema(): object {
  return z.toJSONSchema(values, { target: 'draft-7' });
}
