// The whole webhook
export { webhookFlags } from './flags.ts';
export { API_GROUPS, type ApiGroup } from './groups.ts';
export { type RulesOptions, type WebhookRules, webhookRules } from './rules.ts';
export { runWebhook, type WebhookOptions, type WebhookSettings } from './run-webhook.ts';
export { setUpWebhook } from './set-up.ts';

// The parts, each usable alone
export { issue as issueCertificate, type Order } from './certificates/issue.ts';
export type { KeyPair } from './certificates/source.ts';
export { type GuardOptions, ServerGuard } from './pods/server-guard.ts';
export { reviewJob, trainingHooks } from './resources/training-hooks.ts';
export type { Hook } from './review/hook.ts';
export { type AdmissionRequest, MalformedReview } from './review/request.ts';
export type { Reviewer, Verdict } from './review/verdict.ts';
export { LARGEST_REVIEW_BYTES } from './serving/read-body.ts';
export { ReviewServer, type ReviewServerOptions } from './serving/review-server.ts';

// What it registers
export { SHUFFLE_CONFIGURATION, TRAINING_CONFIGURATION } from './groups.ts';
export { type Configuration, Configurations, DIGEST_ANNOTATION } from './registration/configuration.ts';
