/** The name of the Job that JobSet would make for one replica of a replicated job. */
export const indexedJobName = (job: string, replicatedJob: string, jobIndex: number): string =>
  `${job}-${replicatedJob}-${jobIndex}`;

export const podHostname = (job: string, replicatedJob: string, jobIndex = 0, podIndex = 0): string =>
  `${indexedJobName(job, replicatedJob, jobIndex)}-${podIndex}`;
