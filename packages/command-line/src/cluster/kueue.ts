/** The label that puts a job into one of Kueue's queues. */
export const QUEUE_LABEL = 'kueue.x-k8s.io/queue-name';
