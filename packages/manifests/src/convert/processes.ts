import { parseQuantity } from '@muster/crd-schema';
import { type Finding, mainContainerOf, type SourceJob } from './source-job.ts';

export interface Processes {
  readonly numProcPerNode?: number;
  readonly findings: readonly Finding[];
}

/** How many processes torchrun starts in each pod, and what is lost of an elastic job. */
export function processesOf(job: SourceJob): Processes {
  if (job.policy !== 'torch') return { findings: [] };
  const { nprocPerNode, elasticPolicy } = job.torch;
  const count = elasticPolicy?.nProcPerNode ?? nprocPerNode;
  return Number.isInteger(Number(count)) && Number(count) > 0
    ? { numProcPerNode: Number(count), findings: elasticFindings(job) }
    : { findings: [...automaticFindings(job), ...elasticFindings(job)] };
}

/** `numProcPerNode` is a number. Without it, a pod with GPUs gets `auto`, and any other gets its CPU request. */
function automaticFindings({ kind, chosen, torch: { nprocPerNode } }: SourceJob): Finding[] {
  const { command = [], args = [], resources } = mainContainerOf(kind, chosen.template) ?? {};
  const hasGpus = Object.entries({ ...resources?.limits, ...resources?.requests }).some(
    ([name, amount]) => /gpu/i.test(name) && (parseQuantity(amount)?.nanos ?? 0n) > 0n,
  );
  if (hasGpus && ['auto', 'gpu', undefined].includes(nprocPerNode)) return [];
  const instead = hasGpus
    ? 'one process for each GPU'
    : 'one process for each CPU that the pod requests, or one in all';
  const message =
    `a TrainJob cannot say "${nprocPerNode ?? 'auto'}", so torchrun starts ${instead}; ` +
    'set spec.trainer.numProcPerNode to choose the number';
  const isRelevant =
    nprocPerNode !== undefined || /torchrun|torch\.distributed\.run/.test([...command, ...args].join(' '));
  // The image's entrypoint or a script may run torchrun, where we cannot see it.
  return [
    isRelevant
      ? { path: 'spec.nprocPerNode', message }
      : { message: `If the pods run torchrun, it starts ${instead}.` },
  ];
}

function elasticFindings({ torch: { elasticPolicy }, nodes }: SourceJob): Finding[] {
  const { minReplicas = nodes, maxReplicas = nodes, metrics } = elasticPolicy ?? {};
  const fixed = `a TrainJob has a fixed size, here ${nodes}`;
  const keep = 'keep the PyTorchJob if it must change size';
  return [
    minReplicas !== nodes && {
      field: 'minReplicas',
      message: `${fixed}, and trains only with all its nodes; ${keep}`,
    },
    maxReplicas !== nodes && {
      field: 'maxReplicas',
      message: `${fixed}; choose it with spec.trainer.numNodes, or ${keep}`,
    },
    metrics !== undefined && { field: 'metrics', message: `${fixed}, and gets no autoscaler; ${keep}` },
  ].flatMap((each) => (each ? [{ path: `spec.elasticPolicy.${each.field}`, message: each.message }] : []));
}
