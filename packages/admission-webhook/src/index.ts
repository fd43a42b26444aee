// The whole webhook
export { webhookFlags } from './flags.ts';
export { API_GROUPS, type ApiGroup } from './groups.ts';
export { type RulesOptions, type WebhookRules, webhookRules } from './rbac.ts';
export { runWebhook, type WebhookOptions, type WebhookSettings } from './run-webhook.ts';
export type { CertificateFiles } from './certificates/file-source.ts';
export type { CertificateSecret } from './certificates/secret-source.ts';
export type { PodPolicy } from './pods/removal-policy.ts';
export { setUpWebhook, type WebhookFlagValues } from './set-up.ts';

// The parts, each usable alone
export { issue as issueCertificate, type CertificateRequest } from './certificates/issue.ts';
export type { KeyPair } from './certificates/source.ts';
export { type GuardOptions, ServerGuard } from './pods/server-guard.ts';
export type { ShuffleServiceView } from './pods/shuffle-service-view.ts';
export { reviewJob, trainingHooks } from './resources/training-hooks.ts';
export type { Hook } from './review/hook.ts';
export { type AdmissionRequest, MalformedReview } from './review/request.ts';
export type { AdmissionHandler, JsonPatchOperation, RefusalReason, Verdict } from './review/verdict.ts';
export { LARGEST_REVIEW_BYTES } from './serving/read-body.ts';
export { ReviewServer, type ReviewServerOptions } from './serving/review-server.ts';

// What it registers
export {
  SHUFFLE_CONFIGURATION,
  TRAINER_CONFIGURATION,
  TRAINER_MUTATING_CONFIGURATION,
  TRAINING_CONFIGURATION,
} from './groups.ts';
export {
  type Configuration,
  Configurations,
  DIGEST_ANNOTATION,
  type WebhookAddress,
} from './registration/configuration.ts';

export type * from './deprecated.ts';
