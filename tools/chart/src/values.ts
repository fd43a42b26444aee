import { JOB_DEFAULT_KEYS, trainingKinds } from '@muster/crd-schema';
import * as z from 'zod';
import { RUNTIME_IMAGE_KEYS, RUNTIME_NAMES } from './runtimes.ts';

const LABEL = '[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?';
const SUBDOMAIN = `${LABEL}(\\.${LABEL})*`;
const REPOSITORY = '[a-zA-Z0-9][-a-zA-Z0-9._]*(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*';
const TAG = '[a-zA-Z0-9_][-a-zA-Z0-9._]{0,127}';

const matching = (pattern: string) => z.string().regex(new RegExp(`^${pattern}$`));
const emptyOr = (pattern: string) => matching(`(${pattern})?`);
const imageReference = emptyOr(`${REPOSITORY}(:${TAG})?(@sha256:[0-9a-f]{64})?`);
const texts = z.record(z.string(), z.string());
const labels = z.record(z.string(), emptyOr('[a-zA-Z0-9]([-a-zA-Z0-9._]{0,61}[a-zA-Z0-9])?'));
const anything = z.looseObject({});
const named = z.array(z.looseObject({ name: z.string() }));
const quantity = z.union([z.number().min(0), matching('[0-9]+(\\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i|e[0-9]+)?')]);
const amounts = z.record(z.string(), quantity).optional();

// YAML reads an unquoted `off` as false. templates/validation.yaml checks the values, since it can word its refusals.
const jobDefault = z.union([z.string(), z.int(), z.boolean(), z.array(anything)]).optional();
const jobDefaults = z.strictObject(Object.fromEntries(JOB_DEFAULT_KEYS.map((key) => [key, jobDefault])));

/** The values that every app takes. */
export const workload = {
  replicas: z
    .int()
    .min(1)
    .max(100)
    .describe('The number of pods in each Deployment. To stop them all, use `paused`'),
  resources: z
    .strictObject({ requests: amounts, limits: amounts })
    .describe("The container's requests and limits"),
  image: imageReference.describe(
    'A complete image reference, such as one with a digest. It overrides `image.registry` and `image.tag`',
  ),
  extraArgs: z
    .array(matching('-[\\s\\S]+'))
    .describe(
      'More flags, each as `--name=value`. A flag that the chart sets itself is refused, because RBAC rules, ports or Leases depend on it',
    ),
  env: named.describe("The container's environment variables"),
  volumes: named.describe('Volumes of the pod, such as for an init container template or certificate files'),
  volumeMounts: named.describe("The container's volume mounts"),
};

/** The values that both operators of jobs take. */
const jobSettings = {
  jobDefaults: jobDefaults.describe(
    'Defaults for every job, such as `muster/stall-timeout: 30m` or `muster/backoff-limit: 5`. A bad value is refused',
  ),
  // Optional, as `flowSchema` is. The templates take its absence for true.
  namespaceDefaults: z
    .boolean()
    .optional()
    .describe(
      "Read defaults from each Namespace's annotations. It needs a ClusterRole that can read Namespaces, even with `watchNamespace`",
    ),
  // Optional, as `flowSchema` is.
  restartWrapper: z
    .strictObject({
      enabled: z
        .boolean()
        .describe(
          'Let jobs restart in place. If false, a job with `muster/restart-strategy: in-place` re-creates its pods',
        ),
      image: imageReference.describe(
        "The wrapper's image, which jobs' pods pull without `image.pullSecrets`. If empty, it is `restart-wrapper` under `image.registry` and `image.tag`",
      ),
    })
    .partial()
    .optional(),
};

const runtimeName = z.enum(RUNTIME_NAMES);
const runtimes = z.strictObject({
  install: z
    .array(runtimeName)
    .meta({ uniqueItems: true })
    .describe('The ClusterTrainingRuntimes to install. One that somebody else installed is left as it is'),
  images: z
    .strictObject(Object.fromEntries(RUNTIME_IMAGE_KEYS.map((key) => [key, imageReference.optional()])))
    .describe(
      `Other images for those runtimes, under the keys ${RUNTIME_IMAGE_KEYS.map((key) => `\`${key}\``).join(', ')}`,
    ),
  annotations: z
    .strictObject(Object.fromEntries(RUNTIME_NAMES.map((name) => [name, jobDefaults.optional()])))
    .describe(
      "Defaults for each runtime's jobs, such as `torch-distributed: {muster/restart-scope: job}`. A bad value is refused",
    ),
});

export const values = z.strictObject({
  paused: z
    .boolean()
    .describe(
      'Give every Deployment 0 replicas, to install beside a running Go operator. `trainingOperator.mpiPaused` overrides it for one',
    ),
  watchNamespace: emptyOr(LABEL).describe(
    'Watch only this namespace, with Roles in place of ClusterRoles wherever possible. The namespace must exist',
  ),
  logLevel: z.enum(['debug', 'info', 'warn', 'error']).describe('`debug`, `info`, `warn` or `error`'),
  image: z.strictObject({
    registry: matching(REPOSITORY).describe('Each image is `REGISTRY/APP:TAG`'),
    tag: emptyOr(TAG).describe("The chart's `appVersion` if empty"),
    pullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']).describe("Each container's `imagePullPolicy`"),
    pullSecrets: z.array(matching(SUBDOMAIN)).describe("Names of Secrets in the release's namespace"),
  }),
  crds: z.strictObject({
    install: z.boolean().describe('Install the missing CRDs, and upgrade those that this release installed'),
  }),
  userRoles: z
    .boolean()
    .describe('Add the kinds to the `view`, `edit` and `admin` roles, and to those of Kubeflow'),
  disruptionBudgets: z.boolean().describe('Let evictions take one pod of a Deployment at a time'),
  // Optional, because `helm upgrade --reuse-values` passes the values of a release that did not have it.
  flowSchema: z
    .boolean()
    .optional()
    .describe("Give the operators' Lease requests the `leader-election` priority level"),
  pods: z.strictObject({
    labels: labels.describe("Labels for all of Muster's pods"),
    annotations: texts.describe("Annotations for all of Muster's pods"),
    nodeSelector: labels.describe("Each pod's `nodeSelector`"),
    tolerations: z.array(anything).describe("Each pod's `tolerations`"),
    affinity: z
      .strictObject({ nodeAffinity: anything, podAffinity: anything, podAntiAffinity: anything })
      .partial()
      .describe("Each pod's `affinity`. Replicas prefer different nodes even without it"),
    priorityClassName: emptyOr(SUBDOMAIN).describe("Each pod's `priorityClassName`"),
  }),
  trainingOperator: z.strictObject({
    enabled: z.boolean().describe("Run `kubeflow.org`'s training jobs"),
    kinds: z
      .array(z.enum(trainingKinds.map(({ kind }) => kind)))
      .min(1)
      .meta({ uniqueItems: true })
      .describe('The kinds to run. The chart installs CRDs, RBAC rules and validation for these kinds only'),
    deploymentPerKind: z.boolean().describe('Give each kind its own Deployment, ServiceAccount and Lease'),
    gangScheduler: emptyOr(SUBDOMAIN).describe('`volcano`, or the name of a scheduler-plugins scheduler'),
    // These four are optional, as `flowSchema` is. Helm also drops a key that is set to null.
    mpiJobVersion: z
      .enum(['v1', 'v2beta1'])
      .optional()
      .describe(
        "Which MPIJob to run: training-operator's `v1`, or mpi-operator's `v2beta1`, which gets a Deployment of its own. An installed CRD of the other version is never changed",
      ),
    // Null cannot stand for `inherit`: with `--reuse-values`, Helm would keep the value from before.
    mpiPaused: z
      .literal([true, false, 'inherit'])
      .optional()
      .describe(
        '`paused` for MPIJob `v2beta1` alone, to install beside mpi-operator. With `inherit`, `paused` decides',
      ),
    mpiGangScheduler: emptyOr(SUBDOMAIN)
      .nullish()
      .describe(
        '`--gang-scheduling`, for MPIJob `v2beta1`. Empty means none. If null, `gangScheduler` decides',
      ),
    mpiClusterDomain: emptyOr(SUBDOMAIN)
      .nullish()
      .describe(
        "`--cluster-domain`, which ends the names in MPIJob `v2beta1`'s host files. Empty means none. If null, `CUSTOM_CLUSTER_DOMAIN` in `env` decides",
      ),
    ...jobSettings,
    ...workload,
  }),
  // Optional, as `flowSchema` is. So are its keys, which lets templates/validation.yaml say why they are missing.
  trainJobOperator: z
    .strictObject({
      enabled: z
        .boolean()
        .describe("Run `trainer.kubeflow.org`'s TrainJobs. Refused beside Kubeflow Trainer"),
      runtimes: runtimes.partial(),
      jobSetCrd: z
        .boolean()
        .describe(
          'If the cluster has no JobSet CRD, install one that refuses every JobSet. Kueue needs the CRD to queue TrainJobs',
        ),
      sdkNamespace: emptyOr(LABEL).describe(
        "The namespace of the ConfigMap `kubeflow-trainer-public`, which Kubeflow's SDK reads. If empty, it is `kubeflow-system` if that exists, and else the release's",
      ),
      ...jobSettings,
      ...workload,
    })
    .partial()
    .optional(),
  rssOperator: z.strictObject({
    enabled: z.boolean().describe("Run `uniffle.apache.org`'s shuffle services. Needs the webhook"),
    ...workload,
  }),
  webhookServer: z.strictObject({
    enabled: z.boolean().describe('Run the webhook, provided that it has jobs or shuffle services to check'),
    validateJobs: z
      .boolean()
      .describe(
        "Validate training jobs, TrainJobs and runtimes too. On Muster's `kubeflow.org` CRDs this only adds warnings",
      ),
    allowedCallers: z
      .array(
        z.strictObject({ ipBlock: anything, namespaceSelector: anything, podSelector: anything }).partial(),
      )
      .describe(
        'NetworkPolicy peers, such as `{ipBlock: {cidr: 192.0.2.0/28}}`. If any are given, only they may call the webhook',
      ),
    ...workload,
  }),
  monitoring: z.strictObject({
    serviceMonitor: z.boolean().describe("A metrics Service, and the Prometheus Operator's ServiceMonitor"),
    alerts: z.boolean().describe('A PrometheusRule. Needs `serviceMonitor`'),
    dashboard: z.boolean().describe("A ConfigMap that Grafana's dashboard sidecar finds"),
    labels: labels.describe(
      'Labels for the ServiceMonitor, the PrometheusRule and the dashboard, so that your Prometheus and Grafana select them',
    ),
  }),
  // Helm adds this when the chart is a dependency.
  global: anything.optional(),
});

export function valuesSchema(): object {
  return z.toJSONSchema(values, { target: 'draft-7' });
}
