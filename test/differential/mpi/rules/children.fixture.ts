import { isDeepStrictEqual as same } from 'node:util';
import type { EnvVar } from '@muster/kubernetes-api/core/v1';
import type { Difference } from '../../compare/diff.fixture.ts';
import { at, podOf } from '../../compare/view.fixture.ts';
import { isTerminating, type MpiRule } from '../actions.fixture.ts';
import { BATCH_JOB } from '../views.fixture.ts';
import { launcherPath } from './queries.fixture.ts';

/** What Open MPI 5 calls each of the variables that both operators set for Open MPI 4. */
const OPEN_MPI_5_NAMES = {
  OMPI_MCA_orte_keep_fqdn_hostnames: 'PRTE_MCA_prte_keep_fqdn_hostnames',
  OMPI_MCA_orte_default_hostfile: 'PRTE_MCA_prte_default_hostfile',
  OMPI_MCA_plm_rsh_args: 'PRTE_MCA_plm_ssh_args',
  OMPI_MCA_orte_set_default_slots: 'PRTE_MCA_prte_set_default_slots',
};

/** Whether Muster's launcher has upstream's variables, and the value of each of these under a second name too. */
function addsAliases(d: Difference, aliases: [name: string, alias: string][]): boolean {
  if (launcherPath(d) !== 'spec.containers[0].env') return false;
  const [ours, theirs] = [d.ours as EnvVar[], d.theirs as EnvVar[]];
  const added = aliases.map(([name, alias]) => ({
    name: alias,
    value: theirs.findLast((each) => each.name === name)?.value,
  }));
  const isAdded = (variable: EnvVar) => added.some(({ name }) => name === variable.name);
  return (
    same(ours.filter(isAdded), added) &&
    same(
      ours.filter((each) => !isAdded(each)),
      theirs,
    )
  );
}

export const CHILD_RULES: MpiRule[] = [
  {
    row: "An MPIJob's other children",
    explains: (d) =>
      ['Service', 'ConfigMap', 'Secret', 'PodGroup', BATCH_JOB].some((kind) =>
        at(d, kind, 'metadata.labels.muster/managed-by'),
      ) && d.ours === 'training-operator',
  },
  {
    row: "An MPIJob's annotations",
    explains: (d) =>
      at(d, 'Job', 'metadata.annotations.muster/record') && String(d.ours).includes('"JOB-UID"'),
  },
  {
    row: 'Open MPI 5',
    explains(d, { job }) {
      const names = Object.entries(OPEN_MPI_5_NAMES);
      return addsAliases(
        d,
        names.filter(([old]) => !job.spec.runLauncherAsWorker || !old.includes('keep_fqdn')),
      );
    },
  },
  {
    row: "MPICH's SSH arguments",
    explains: (d) => addsAliases(d, [['HYDRA_LAUNCH_EXTRA_ARGS', 'HYDRA_LAUNCHER_EXTRA_ARGS']]),
  },
  {
    row: 'Intel MPI with `runLauncherAsWorker`',
    explains: (d, { job }) =>
      at(d, 'ConfigMap', 'data.hostfile') &&
      job.spec.mpiImplementation === 'Intel' &&
      d.ours === String(d.theirs).replace(/^([^.]+-launcher\..*\.svc):/, '$1.cluster.local:'),
  },
  {
    row: "The Job's pod template",
    explains: (d) => at(d, BATCH_JOB, 'spec.template.metadata.ownerReferences') && d.ours === undefined,
  },
  {
    row: '`--cluster-domain`',
    explains: (d) =>
      at(d, 'Pod', /^spec\.dnsConfig\.searches\[\d+\]$/) &&
      d.ours === String(d.theirs).replace(/\.svc\.cluster\.local$/, '.svc.cluster.example'),
  },
  {
    row: '`ttlSecondsAfterFinished`',
    aspect: "the Job's field",
    explains: (d) => at(d, BATCH_JOB, 'spec.ttlSecondsAfterFinished') && d.ours === undefined,
  },
  {
    row: 'A terminating worker',
    explains(d, { ours }) {
      const isLeftOut = (line: string) => {
        const pod = podOf(ours, /^echo ([^.]+-worker-\d+)\./.exec(line)?.[1] ?? '');
        return !!pod && isTerminating(pod);
      };
      const lines = String(d.theirs).split('\n');
      return (
        at(d, 'ConfigMap', 'data.discover_hosts.sh') &&
        d.ours === lines.filter((line) => !isLeftOut(line)).join('\n')
      );
    },
  },
  {
    row: 'A host file changes',
    explains: (d) =>
      at(d, 'Pod', 'metadata.annotations.muster/volumes-refreshed') &&
      !!launcherPath(d) &&
      d.theirs === undefined,
  },
];
