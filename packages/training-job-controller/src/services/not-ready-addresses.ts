import type { Job } from '../job.ts';

/**
 * A pod is not ready while a container of it restarts. It would lose its DNS name for that time, and resolvers cache a
 * missing name for seconds. A job that restarts in place needs the name again at once, so its Services keep it.
 */
export const publishesNotReadyAddresses = ({ policy }: Job): boolean => policy.restartStrategy === 'in-place';
