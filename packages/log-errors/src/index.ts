export { findError } from './find-error.ts';
export { describeError, isOwnError, type LoggedError } from './logged-error.ts';
export { plainLine } from './plain-line.ts';
export { errorSignature } from './signature.ts';
