import { isDeepStrictEqual as same } from 'node:util';
import type { ReplicaGroup } from '@muster/crd-schema';
import type { ConfigMap, Container, EnvVar, Service } from '@muster/kubernetes-api/core/v1';
import type { Role } from '@muster/kubernetes-api/rbac/v1';
import type { Difference } from '../../compare/diff.fixture.ts';
import {
  at,
  hasEnded,
  isTrue,
  type Job,
  kindIn,
  nameIn,
  podOf,
  type PodView,
  type View,
} from '../../compare/view.fixture.ts';
import type { RuleContext, TrainingRule } from '../case.fixture.ts';
import { kindOf } from '../jobs.fixture.ts';
import { groupOf, groupsOf } from '../actions.fixture.ts';
import { expectedMembers, expectedMinResources, inBaseUnits } from './min-resources.fixture.ts';
import { isQueuedAgain } from './queries.fixture.ts';

const MPI_CHILD_KINDS = ['ConfigMap', 'ServiceAccount', 'Role', 'RoleBinding'];
const LABELLED_CHILD_KINDS = ['HorizontalPodAutoscaler', 'PodGroup', ...MPI_CHILD_KINDS];
const MPI_VARIABLE =
  /^(PRTE_|HYDRA_|I_MPI_(PERHOST|HYDRA_HOST_FILE|HYDRA_BRANCH_COUNT)$|MUSTER_LAUNCHER_IP$)|_no_tree_spawn$/;
const SCRIPTS = 'Generated scripts';

interface SparseConfig {
  readonly cluster: Record<string, Record<number, string> | undefined>;
  readonly task: { readonly type: string; readonly index: number };
}

const elastic = (job: Job) =>
  job.spec.elasticPolicy as { metrics?: unknown; standalone?: boolean } | undefined;
const indexIn = ({ path }: Difference) => Number(/\[(\d+)\]/.exec(path)?.[1]);
const initContainer = (difference: Difference, { ours }: RuleContext): Container | undefined =>
  at(difference, 'Pod', /^spec\.initContainers\[\d+\]\.command/)
    ? podOf(ours, nameIn(difference))?.spec?.initContainers?.[indexIn(difference)]
    : undefined;
const execCall = (script: unknown) => /\/opt\/kube\/kubectl exec \S+( .*)/.exec(String(script))?.[1];
const echoed = (script: unknown) =>
  [...String(script).matchAll(/^echo '?([^'\n]+)/gm)].map((match) => match[1]);
export const servicePorts = (view: View, { object }: Pick<Difference, 'object'>) =>
  (view[object] as Service).spec?.ports ?? [];

/** What the docs promise for the main container's ports. */
export function expectedPorts(job: Job, service: string) {
  const { mainContainer, port } = kindOf(job);
  const main = groupOf(job, service)?.template.spec?.containers.find(({ name }) => name === mainContainer);
  const own = main?.ports?.find(({ name }) => name === port.name);
  return (main?.ports ?? [])
    .filter((each) => each === own || each.containerPort !== own?.containerPort)
    .map(({ name, containerPort, protocol = 'TCP' }) => ({
      name: name ?? `${protocol.toLowerCase()}-${containerPort}`,
      port: containerPort,
      targetPort: containerPort,
      protocol,
    }));
}

export const CHILD_RULES: TrainingRule[] = [
  {
    row: "Autoscaler, PodGroup, and MPI's ConfigMap and RBAC objects",
    explains: (d) =>
      LABELLED_CHILD_KINDS.some((kind) => at(d, kind, 'metadata.labels.muster/managed-by')) &&
      d.ours === 'training-operator',
  },
  {
    row: "The job's annotations",
    explains: (d) =>
      at(d, 'Job', 'metadata.annotations.muster/record') && String(d.ours).includes('"JOB-UID"'),
  },
  {
    row: SCRIPTS,
    aspect: 'the wait for the master',
    explains: (d, s) =>
      initContainer(d, s)?.name === 'init-pytorch' &&
      d.path.endsWith('command[2]') &&
      [d.ours, d.theirs].every((script) =>
        [`nslookup ${s.job.metadata.name}-master-0;`, 'sleep 2', ' 100'].every((part) =>
          String(script).includes(part),
        ),
      ),
  },
  {
    row: SCRIPTS,
    aspect: 'kubexec.sh',
    explains: (d) =>
      at(d, 'ConfigMap', 'data.kubexec.sh') && !!execCall(d.ours) && execCall(d.ours) === execCall(d.theirs),
  },
  {
    row: 'An MPI worker has an injected sidecar',
    explains(d, { job }) {
      const first = groupsOf(job).find(({ type }) => type === 'Worker')?.template.spec?.containers[0]?.name;
      return (
        at(d, 'ConfigMap', 'data.kubexec.sh') &&
        execCall(d.ours) === ` --container ${first}${execCall(d.theirs)}`
      );
    },
  },
  {
    row: 'Open MPI 5, Intel MPI or MPICH',
    explains: (d) =>
      at(d, 'Pod', 'spec.containers[0].env') &&
      nameIn(d).endsWith('-launcher') &&
      same(
        (d.ours as EnvVar[]).filter(({ name }) => !MPI_VARIABLE.test(name)),
        d.theirs,
      ),
  },
  {
    row: SCRIPTS,
    aspect: 'discover_hosts.sh',
    explains: (d) =>
      at(d, 'ConfigMap', 'data.discover_hosts.sh') && !!d.ours && same(echoed(d.ours), echoed(d.theirs)),
  },
  {
    row: '`discover_hosts.sh` after the end',
    explains: (d, { ours, before }) =>
      at(d, 'ConfigMap', 'data.discover_hosts.sh') &&
      hasEnded(ours) &&
      d.ours === (before[d.object] as ConfigMap).data?.['discover_hosts.sh'],
  },
  {
    row: "A resumed job waits in Volcano's queue",
    aspect: 'hosts',
    explains: (d, s) =>
      at(d, 'ConfigMap', 'data.discover_hosts.sh') && d.ours === '#!/bin/sh\n' && isQueuedAgain(s),
  },
  {
    row: 'MPI workers start slowly',
    explains: (d, s) =>
      initContainer(d, s)?.name === 'kubectl-delivery' &&
      d.theirs === undefined &&
      String(d.ours).includes('/etc/mpi/discover_hosts.sh') &&
      String(d.ours).endsWith('"$TARGET_DIR/kubectl"'),
  },
  {
    row: "An MPIJob waits in Volcano's queue",
    explains: (d, { theirs }) =>
      MPI_CHILD_KINDS.some((kind) => at(d, kind, '')) &&
      d.theirs === undefined &&
      !theirs.Job?.status.replicaStatuses &&
      !!theirs.Job?.status.lastReconcileTime,
  },
  {
    row: "An MPIJob waits in Volcano's queue",
    aspect: 'once admitted',
    explains: (d, { action, before }) =>
      MPI_CHILD_KINDS.some((kind) => at(d, kind, 'isNew')) &&
      action.verb === 'admit' &&
      d.ours === undefined &&
      d.object in before,
  },
  {
    row: 'An MPIJob has no workers',
    explains: (d, { job, theirs }) =>
      at(d, 'Role', 'rules') &&
      !groupOf(job, `${job.metadata.name}-worker`)?.replicas &&
      same(
        d.ours,
        (theirs[d.object] as Role).rules?.filter(({ resources }) => resources?.[0] !== 'pods/exec'),
      ),
  },
  {
    row: 'Service ports',
    aspect: 'order and protocol',
    explains(d, { job, ours, theirs }) {
      const numbers = (view: View) =>
        new Set(servicePorts(view, d).map(({ name, port }) => `${name}:${port}`));
      return (
        at(d, 'Service', /^spec\.ports\[/) &&
        same(servicePorts(ours, d), expectedPorts(job, nameIn(d))) &&
        same(numbers(ours), numbers(theirs))
      );
    },
  },
  {
    row: "A Service's selector or ports are edited",
    explains: (d, { actions }) =>
      at(d, 'Service', 'spec.selector.edited') &&
      d.ours === undefined &&
      actions.some((action) => action.verb === 'editService' && action.name === nameIn(d)),
  },
  {
    row: 'Clean-up or suspension',
    explains: (d, { job, ours }) =>
      at(d, 'Service', '') &&
      d.ours === undefined &&
      !!ours.Job &&
      (hasEnded(ours)
        ? ['Running', 'All'].includes(job.spec.runPolicy?.cleanPodPolicy ?? String(job.spec.cleanPodPolicy))
        : isTrue(ours, 'Suspended')),
  },
  {
    row: 'A PaddleJob of workers only',
    explains: (d, { job }) =>
      job.kind === 'PaddleJob' &&
      groupsOf(job).length === 1 &&
      at(d, 'Pod', 'metadata.labels.training.kubeflow.org/job-role') &&
      d.object.endsWith('-worker-0') &&
      d.ours === 'master',
  },
  {
    row: '`TF_CONFIG` with `enableDynamicWorker`',
    explains(d, { job }) {
      const isConfig = (value: unknown) => String(value).startsWith('{"cluster":');
      if (!job.spec.enableDynamicWorker || !at(d, 'Pod', /\.env\[\d+\]\.value$/)) return false;
      if (!isConfig(d.ours) || !isConfig(d.theirs)) return false;
      const [ours, theirs] = [d.ours, d.theirs].map((text) => JSON.parse(String(text)) as SparseConfig);
      if (!ours || !theirs) return false;
      const listsAll = ({ type, replicas }: ReplicaGroup) =>
        !['PS', 'Chief', 'Master'].includes(type) ||
        Object.keys(ours.cluster[type.toLowerCase()] ?? {}).length === replicas;
      return (
        same(ours.task, theirs.task) &&
        same(ours.cluster['worker'], theirs.cluster['worker']) &&
        !!ours.cluster[ours.task.type]?.[ours.task.index]?.startsWith(`${nameIn(d)}.`) &&
        groupsOf(job).every(listsAll)
      );
    },
  },
  {
    row: 'The security context of an added init container',
    explains(d, { job, ours }) {
      if (!at(d, 'Pod', /^spec\.initContainers\[\d+\]\.securityContext\./)) return false;
      const { name = '', securityContext } = podOf(ours, nameIn(d))?.spec?.initContainers?.[indexIn(d)] ?? {};
      const containers = groupOf(job, nameIn(d))?.template.spec?.containers ?? [];
      const main = containers.find((each) => each.name === kindOf(job).mainContainer) ?? containers[0];
      return (
        ['init-pytorch', 'kubectl-delivery'].includes(name) &&
        d.theirs === undefined &&
        same(securityContext, main?.securityContext)
      );
    },
  },
  {
    row: '`standalone: true`',
    explains(d, { job, ours }) {
      const [, container, variable] = /^spec\.containers\[(\d+)\]\.env\[(\d+)\]\.value$/.exec(d.path) ?? [];
      const env = (ours[d.object] as PodView | undefined)?.spec?.containers?.[Number(container)]?.env;
      return (
        elastic(job)?.standalone === true &&
        same(env?.[Number(variable)], { name: 'PET_STANDALONE', value: '1' }) &&
        d.theirs === undefined
      );
    },
  },
  {
    row: 'The autoscaler after the end, or without `metrics`',
    explains: (d, { job, ours }) =>
      at(d, 'HorizontalPodAutoscaler', '') &&
      d.ours === undefined &&
      !!ours.Job &&
      (hasEnded(ours) || !elastic(job)?.metrics),
  },
  {
    row: "A PodGroup's `minMember`",
    explains: (d, { job, ours }) =>
      at(d, 'PodGroup', 'spec.minMember') &&
      d.ours === expectedMembers(job, ours).length &&
      d.ours < Number(d.theirs),
  },
  {
    row: "A PodGroup's computed `minResources`",
    explains(d, { job, ours }) {
      if (kindIn(d) !== 'PodGroup' || !d.path.startsWith('spec.minResources')) return false;
      const { minResources } = (ours[d.object] as { spec: { minResources?: Record<string, string> } }).spec;
      return (
        !job.spec.runPolicy?.schedulingPolicy?.minResources &&
        !!minResources &&
        same(inBaseUnits(minResources), expectedMinResources(expectedMembers(job, ours)))
      );
    },
  },
];
