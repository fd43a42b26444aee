import { isFields } from '../json.ts';
import type { Finding, SourceJob } from './source-job.ts';

const V1_LABEL = /training\.kubeflow\.org\/[\w-]+/;

/** Where a value's keys and texts name the pods, Services or labels of these jobs, none of which a TrainJob has. */
export function oldNamesIn(value: unknown, path: string, jobs: readonly SourceJob[]): Finding[] {
  if (Array.isArray(value))
    return value.flatMap((each, position) => oldNamesIn(each, `${path}[${position}]`, jobs));
  if (typeof value === 'string') return oldNamesInText(value, path, jobs);
  if (!isFields(value)) return [];
  const target = jobs.find(({ kind, metadata }) => kind.kind === value.kind && metadata.name === value.name);
  if (target)
    return [
      {
        path,
        message: `refers to ${target.kind.kind} ${target.metadata.name}, which is now a TrainJob; change or remove it`,
      },
    ];
  return Object.entries(value).flatMap(([key, each]) => {
    const at = /^\w+$/.test(key) ? `${path}.${key}`.replace(/^\./, '') : `${path}[${key}]`;
    return [...oldNamesInText(key, at, jobs), ...oldNamesIn(each, at, jobs)];
  });
}

function oldNamesInText(text: string, path: string, jobs: readonly SourceJob[]): Finding[] {
  const [label] = V1_LABEL.exec(text) ?? [];
  // A valid job's name has only letters, digits and dashes, so it needs no escaping.
  const [host] = jobs.flatMap(
    ({ metadata: { name } }) =>
      (name && new RegExp(`(?<![a-z0-9-])${name}-(?:master|worker)-\\d*`).exec(text)) || [],
  );
  const messages = [
    label &&
      `a TrainJob's pods have no label ${label}; use jobset.sigs.k8s.io/jobset-name for the job, and batch.kubernetes.io/job-completion-index for the rank`,
    host && `no pod or Service is named ${host} any more; rank N is at JOB-node-0-N.JOB`,
  ];
  return messages.flatMap((message) => (message ? [{ path, message }] : []));
}
