import { sshKeySource, wantedSshKeys } from '../../child-resources/ssh-keys.ts';
import type { ChildResource } from '../../framework.ts';
import type { Job } from '../../job.ts';

export const secretName = (job: Job): string => `${job.name}-ssh`;

export const sshKeys: ChildResource = {
  source: sshKeySource(),
  lifetime: 'job',
  holds: 'pods',
  name: secretName,
  wanted: (job) => ({ ...wantedSshKeys(), labels: { app: job.name } }),
};
