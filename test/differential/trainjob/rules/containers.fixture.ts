import type { Difference } from '../../compare/diff.fixture.ts';
import { at, kindIn, nameIn, podOf, type View } from '../../compare/view.fixture.ts';
import { type RuleContext, specOf, type TrainJobRule } from '../actions.fixture.ts';
import { jobSetOf, nodeContainerOf, replicatedJobsOf, stepOf, trainerOf } from './queries.fixture.ts';

const OF_POLICY = /^(PET|JAX|DMLC)_/;
const wordsOf = (value: unknown) => (typeof value === 'string' ? value.split(' ') : []);
const isReordered = ({ ours, theirs }: Difference) =>
  wordsOf(ours).sort().join() === wordsOf(theirs).sort().join();

function firstHost(context: RuleContext): string {
  const { name } = context.job.metadata;
  return `${name}-${trainerOf(context)?.name}-0-0.${jobSetOf(context).network?.subdomain ?? name}`;
}

/** The GPUs and whole CPUs of a node, from the runtime's resources with the job's laid over them. */
function merged(context: RuleContext) {
  const first = replicatedJobsOf(context).find((each) => stepOf(each) === 'trainer' || each.name === 'node');
  const [ofRuntime, ofJob] = [
    nodeContainerOf(first)?.resources,
    specOf(context.job).trainer?.resourcesPerNode,
  ];
  const requests = { ...ofRuntime?.requests, ...ofJob?.requests };
  const all = { ...ofRuntime?.limits, ...ofJob?.limits, ...requests };
  const cpu = String(all['cpu'] ?? 1);
  return {
    isMerged: !!ofRuntime && !!ofJob,
    gpus: Number(all['nvidia.com/gpu'] ?? 0),
    cpus: Math.ceil(cpu.endsWith('m') ? parseInt(cpu) / 1000 : Number(cpu)),
  };
}

/** Whether the difference is in the number of processes, and Muster's follows from the merged resources. */
function isFromMerged(d: Difference, context: RuleContext): boolean {
  const { isMerged, gpus, cpus } = merged(context);
  const nodes = specOf(context.job).trainer?.numNodes ?? context.runtime.spec?.mlPolicy?.numNodes ?? 1;
  const expected: Record<string, unknown> = {
    PET_NPROC_PER_NODE: gpus > 0 ? 'auto' : cpus,
    DMLC_NUM_WORKER: nodes * gpus,
    OMPI_MCA_orte_set_default_slots: gpus,
  };
  const variable = /\.env\.(\w+)\.value$/.exec(d.path)?.[1];
  if (!isMerged) return false;
  if (variable) return d.ours === String(expected[variable]);
  if (at(d, 'ConfigMap', 'data.hostfile'))
    return d.ours === String(d.theirs).replaceAll('slots=1', `slots=${gpus}`);
  return false;
}

/** torchtune's recipe depends on the number of processes, and the endpoint is one of its arguments. */
function isTuneCommand(d: Difference, context: RuleContext): boolean {
  const { trainer } = specOf(context.job);
  if (!at(d, 'Pod', /^spec\.containers\.node\.command/) || trainer?.command?.join(' ') !== 'tune run')
    return false;
  const { isMerged, gpus, cpus } = merged(context);
  const isSingle =
    (trainer.numNodes ?? 1) === 1 && ((trainer.numProcPerNode ?? (gpus || cpus)) === 1 || gpus === 1);
  return isMerged && JSON.stringify(d.ours).includes('_single_device') === isSingle;
}

/** The keys that each side's pod tolerates, if the difference is in those. */
function tolerationsIn(d: Difference, { ours, theirs }: RuleContext): [string[], string[]] {
  const keys = (view: View) => podOf(view, nameIn(d))?.spec?.tolerations?.map(({ key = '' }) => key) ?? [];
  return at(d, 'Pod', /^spec\.tolerations/) ? [keys(ours), keys(theirs)] : [[], []];
}

const flavorOf = ({ job }: RuleContext) => /"flavor":"(\w+)"/.exec(JSON.stringify(job.spec))?.[1] ?? '';

export const CONTAINER_RULES: TrainJobRule[] = [
  {
    row: 'A job has no `spec.trainer`',
    explains(d, { job }) {
      if (kindIn(d) !== 'Pod' || specOf(job).trainer) return false;
      const [, list, item = ''] = /^spec\.containers\.node\.(env|ports)\.(\w+)/.exec(d.path) ?? [];
      const isAdded = (name: string) => (list === 'env' ? OF_POLICY.test(name) : name === '29500');
      if (item !== 'order') return list !== undefined && isAdded(item) && d.theirs === undefined;
      return (
        wordsOf(d.ours)
          .filter((name) => wordsOf(d.theirs).includes(name) || !isAdded(name))
          .join() === wordsOf(d.theirs).join()
      );
    },
  },
  {
    row: 'A runtime sets `network.subdomain`, or its trainer is not named `node`',
    explains: (d, context) =>
      at(
        d,
        'Pod',
        /\.(env\.(PET_MASTER_ADDR|JAX_COORDINATOR_ADDRESS|DMLC_TRACKER_URI)\.value|command\[2\])$/,
      ) && d.ours === String(d.theirs).replace(/[\w-]+-node-0-0\.[\w-]+/, firstHost(context)),
  },
  {
    row: "Kueue's patch has tolerations",
    aspect: "the job's own are kept",
    explains(d, context) {
      const [ours, theirs] = tolerationsIn(d, context);
      const lacking = ours.filter((key) => !theirs.includes(key));
      return (
        lacking.length > 0 &&
        lacking.every((key) => /^(runtime|patch)/.test(key)) &&
        ours.includes(flavorOf(context))
      );
    },
  },
  {
    row: "Kueue's patch has tolerations",
    aspect: 'those of an earlier admission are not',
    explains(d, context) {
      const [ours, theirs] = tolerationsIn(d, context);
      const flavor = flavorOf(context);
      return (
        flavor === 'reserved' &&
        theirs.includes('spot') &&
        ours.join() === theirs.filter((key) => key !== 'spot').join()
      );
    },
  },
  { row: 'The runtime has GPUs, and `resourcesPerNode` names only other things', explains: isFromMerged },
  {
    row: 'The runtime has GPUs, and `resourcesPerNode` names only other things',
    aspect: 'torchtune',
    explains: isTuneCommand,
  },
  {
    row: 'The trainer has a port without a name',
    explains(d, context) {
      const [, port, field] = /^spec\.containers\.node\.ports\.(\w+)\.?(\w*)/.exec(d.path) ?? [];
      const declared = nodeContainerOf(trainerOf(context))?.ports?.[0];
      if (kindIn(d) !== 'Pod' || !declared || !nameIn(d).includes(`-${trainerOf(context)?.name}-0-`))
        return false;
      if (port === 'order') return d.ours === `${declared.containerPort} 29500` && d.theirs === '29500';
      return (
        port === String(declared.containerPort) &&
        d.theirs === undefined &&
        (!declared.name || field === 'name')
      );
    },
  },
  {
    row: 'A patch lists containers, volumes, mounts or pull secrets',
    explains: (d, { job }) =>
      at(d, 'Pod', /\.(containers|initContainers|volumes|volumeMounts|imagePullSecrets)\.order$/) &&
      isReordered(d) &&
      !!specOf(job).runtimePatches,
  },
  {
    row: 'An XGBoost job has `trainer.env`',
    explains: (d, { runtime }) =>
      at(d, 'Pod', 'spec.containers.node.env.order') && isReordered(d) && !!runtime.spec?.mlPolicy?.xgboost,
  },
];
