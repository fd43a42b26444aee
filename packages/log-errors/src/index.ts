export { findError } from './find-error.ts';
export { describeError, isOwnError, type LoggedError, type ProcessState } from './logged-error.ts';
export { plainLine } from './plain-line.ts';
export { errorSignature } from './signature.ts';
export { isHostMissing, type SshFailure, sshFailureIn } from './ssh-failure.ts';
export { linesOfLastAttempt, parseWrapperLine, type WrapperLine } from './wrapper-lines.ts';
