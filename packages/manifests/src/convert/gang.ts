import type { RuntimeSpec } from '@muster/crd-schema';
import type { Finding, SourceJob } from './source-job.ts';

const PATH = 'spec.runPolicy.schedulingPolicy';
const VOLCANO = 'volcano';

export interface ConvertedGang {
  readonly podGroupPolicy?: RuntimeSpec['podGroupPolicy'];
  /** For the runtime's `template`. */
  readonly annotations?: Readonly<Record<string, string>>;
  readonly schedulerName?: string;
  readonly findings: readonly Finding[];
}

/** A v1 job is a gang if its operator has `--gang-scheduler-name`, which the manifest cannot show. A TrainJob's runtime says so itself. */
export function convertGang(
  { runPolicy, chosen, nodes }: SourceJob,
  scheduler: string | undefined,
): ConvertedGang {
  const policy = runPolicy.schedulingPolicy ?? {};
  const { schedulerName, priorityClassName } = chosen.template.spec ?? {};
  if (!scheduler) {
    const message =
      'the TrainJob gets no PodGroup; if your operator has --gang-scheduler-name, give convert the same flag';
    if (Object.keys(policy).length > 0) return { findings: [{ path: PATH, message }] };
    return {
      findings:
        schedulerName === VOLCANO ? [{ path: `${chosen.path}.template.spec.schedulerName`, message }] : [],
    };
  }

  const isVolcano = scheduler.toLowerCase() === VOLCANO;
  const { minAvailable = nodes, queue, scheduleTimeoutSeconds } = policy;
  const unused = `is left out, since it had no effect under ${scheduler}`;
  const lost = {
    minAvailable:
      minAvailable < nodes &&
      `is left out: the gang is all ${nodes} pods; keep the original if it must start with fewer`,
    minResources: "is left out: the gang needs the sum of its pods' requests; change those instead",
    queue: !isVolcano && unused,
    priorityClass: isVolcano
      ? policy.priorityClass !== priorityClassName &&
        "is left out: the PodGroup gets the pods' priorityClassName; set that in the runtime"
      : unused,
    scheduleTimeoutSeconds: isVolcano && unused,
  };
  return {
    podGroupPolicy: isVolcano ? { volcano: {} } : { coscheduling: { scheduleTimeoutSeconds } },
    annotations: isVolcano && queue ? { 'scheduling.volcano.sh/queue-name': queue } : undefined,
    schedulerName: schedulerName || (isVolcano ? VOLCANO : scheduler),
    findings: Object.entries(lost).flatMap(([field, message]) =>
      message && field in policy ? [{ path: `${PATH}.${field}`, message }] : [],
    ),
  };
}
