import type { Logger } from '@muster/controller-runtime';
import type { AdmissionRequest } from './request.ts';

const nothing = (): void => undefined;
export const silent: Logger = { debug: nothing, info: nothing, warn: nothing, error: nothing };

export function request(fields: Partial<AdmissionRequest> = {}): AdmissionRequest {
  return { uid: 'review-1', operation: 'CREATE', userInfo: { username: 'alice' }, ...fields };
}
