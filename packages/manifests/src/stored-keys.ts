import { RECORD_ANNOTATION, TrainingAnnotation } from '@muster/crd-schema';
import { RESTORED_ANNOTATION } from '@muster/labels';

const STORED_KEYS: readonly (string | RegExp)[] = [
  RECORD_ANNOTATION,
  RESTORED_ANNOTATION,
  TrainingAnnotation.restartRequested,
  'kubectl.kubernetes.io/last-applied-configuration',
  // Kueue would tie the copy to the old job's Workload. The queue's name, the priority class and topology requests stay.
  /^kueue\.x-k8s\.io\/(workload|podset|prebuilt-workload-name|multikueue-origin|(cluster|local)-queue-name|tas)$/,
  /^(cluster-)?autoscal(er|ing)\.[\w.-]+\/(consume-provisioning-request|provisioning-class-name)$/,
];

const GITOPS_KEYS: readonly RegExp[] = [
  /^app\.kubernetes\.io\/(instance|managed-by)$/,
  /(^|\.)(argocd\.argoproj\.io|fluxcd\.io|helm\.sh|kapp\.k14s\.io|objectset\.rio\.cattle\.io)\//,
  /^(config(sync|management)\.gke\.io|applyset\.kubernetes\.io|config\.k8s\.io)\//,
];

/** Whether a label or an annotation is about the stored object and not about what it runs, so that a copy must not have it. */
export function isStoredKey(key: string): boolean {
  return STORED_KEYS.some((each) => (typeof each === 'string' ? each === key : each.test(key)));
}

/** By these keys a tool knows its own objects. It would not find a copy in its source, and so would prune it. */
export function isGitOpsKey(key: string): boolean {
  return GITOPS_KEYS.some((each) => each.test(key));
}
