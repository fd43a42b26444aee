import { findRuntime, readRuntime, type SharedLists } from '@muster/diagnosis';
import type { Context } from '../context.ts';
import { trainJobOf, trainJobWorkload, type Workload } from './workload.ts';

/** Adds its runtime to a TrainJob, with requests of its own. Any other workload is returned as it is. */
export async function withRuntime({ client }: Context, workload: Workload): Promise<Workload> {
  const trainJob = trainJobOf(workload);
  return trainJob ? trainJobWorkload(await readRuntime(client, trainJob.object)) : workload;
}

/** The same for one of many workloads, which share these lists. */
export async function withListedRuntime(lists: SharedLists, workload: Workload): Promise<Workload> {
  const trainJob = trainJobOf(workload);
  return trainJob ? trainJobWorkload(await findRuntime(lists, trainJob.object)) : workload;
}
