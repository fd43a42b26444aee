import type { CertificateRequest } from './certificates/issue.ts';
import type { AdmissionHandler } from './review/verdict.ts';

/** @deprecated Use `AdmissionHandler`. */
export type Reviewer = AdmissionHandler;

/** @deprecated Use `CertificateRequest`. */
export type Order = CertificateRequest;
