import type { TrainerPolicy } from '../policy.ts';

/** Without a framework, the trainer gets only the job's own variables. */
export const plain: TrainerPolicy = () => ({});
