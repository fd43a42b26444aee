import { gatherJobLogs } from '@muster/diagnosis';
import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { belongsTo, currentReplicas, podsIfAllowed, podsOf } from '../cluster/pods.ts';
import { type Replica, replicaOf } from '../cluster/replica.ts';
import { labelOf, type Workload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import type { Line } from '../terminal/line.ts';
import { jobLines, type JobReport, reportJob } from './job.ts';
import { warnOfNewerRecord } from './record.ts';
import { reportShuffle, shuffleLines } from './shuffle.ts';
import { warnOfUnseen } from './unseen.ts';

export interface Status {
  /** For `-o json` and the other data formats. */
  readonly report: JobReport | ReturnType<typeof reportShuffle>;
  /** The same for a terminal. */
  readonly lines: readonly Line[];
  /** Absent if pods may not be listed. */
  readonly replicas: readonly Replica[] | undefined;
}

/** Reads and builds all that `status` shows. It prints only warnings, about what it could not read. */
export async function readStatus(context: Context, workload: Workload): Promise<Status> {
  const { output } = context;
  // The pods are kept whole, since their specs are compared with the template.
  const labelled = await podsIfAllowed(context, podsOf(workload), (pod) => pod);
  const pods = labelled?.filter((pod) => belongsTo(workload, replicaOf(pod)));
  const status = await buildStatus(context, workload, pods);
  const { damage } = status.report;
  if (damage) output.warn(`${labelOf(workload)}: ${damage}, so its history cannot be shown`);
  warnOfNewerRecord(output, workload);
  return status;
}

async function buildStatus(
  context: Context,
  workload: Workload,
  pods: Stored<Pod>[] | undefined,
): Promise<Status> {
  const { client, output } = context;
  const replicas = pods && currentReplicas(workload, pods.map(replicaOf));
  if (workload.type !== 'job') {
    const report = reportShuffle(workload, replicas);
    return { report, replicas, lines: shuffleLines(report, { now: context.now(), width: output.width }) };
  }
  const evidence = await gatherJobLogs(client, {
    kind: workload.kind,
    job: workload.object,
    trainJob: workload.trainJob,
    pods,
  });
  const now = context.now();
  const report = reportJob(workload, replicas, evidence, now);
  warnOfUnseen(output, report.unseen);
  return { report, replicas, lines: jobLines(report, { now, width: output.width }) };
}
