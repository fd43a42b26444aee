import type { Finding } from '../finding.ts';
import type { LogLine } from '../log-lines.ts';
import { isHostMissing, sshFailureIn } from '../ssh-failure.ts';

/** What ssh prints once for each host, beside the line that says why it gave up. */
const REMARK =
  /^(?:Warning: Permanently added '|Permission denied, please try again\.|@+$|@ +WARNING: UNPROTECTED|It is required that your private key|This private key will be ignored)/;

/** The errors of ssh and sshd, and of the commands that mpirun runs through them. */
export function sshErrors(lines: readonly LogLine[]): Finding[] {
  let hasIgnoredKey = false;
  return lines.flatMap((line): Finding[] => {
    const failure = sshFailureIn(line.text);
    if (!failure) return REMARK.test(line.text) ? [{ type: 'ignored', lines: [line] }] : [];
    // Once ssh has ignored its key, the login that is denied is only a consequence.
    hasIgnoredKey ||= failure.reason === 'KeyTooOpen';
    if (hasIgnoredKey && failure.reason === 'PermissionDenied') return [{ type: 'ignored', lines: [line] }];
    const kind = isHostMissing(failure) ? 'PeerFailure' : 'Exception';
    // Scripts often try ssh until a worker answers, so these lines count only if little else follows them.
    return [{ type: 'error', kind, text: line.text, fatality: 'unlikely', lines: [line] }];
  });
}
