import { PaddleJob } from '@muster/crd-schema';
import { defineFramework } from '../define-framework.ts';
import type { Job } from '../job.ts';

const lead = (job: Job) => (job.has('Master') ? 'Master' : 'Worker');

export const paddle = defineFramework(PaddleJob, {
  lead,
  isMaster: ({ job, type, index }) => (job.has('Master') ? type === 'Master' : index === 0),
  env({ job, type, index }) {
    const leader = lead(job);
    const isLeader = type === leader && index === 0;
    return {
      PYTHONUNBUFFERED: 1,
      PADDLE_JOB_ID: job.name,
      PADDLE_NNODES: job.total,
      // A Paddle process takes the lead when `PADDLE_MASTER` is its own IP address, so the leader is given that.
      POD_IP_DUMMY: isLeader ? { fieldRef: { fieldPath: 'status.podIP' } } : undefined,
      PADDLE_MASTER: `${isLeader ? '$(POD_IP_DUMMY)' : job.host(leader)}:${job.port(leader)}`,
      ...(job.has('Master') && { [type === 'Master' ? 'PADDLE_SERVER_NUM' : 'PADDLE_TRAINER_NUM']: 1 }),
    };
  },
});
