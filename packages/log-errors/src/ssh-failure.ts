/** Why mpirun could not start or keep its processes on another host, or why sshd did not start there. */
export interface SshFailure {
  readonly reason:
    | 'UnresolvedHost'
    | 'ConnectionRefused'
    | 'Unreachable'
    | 'ConnectionClosed'
    | 'PermissionDenied'
    | 'KeyTooOpen'
    | 'HostKeyUnknown'
    | 'NoUser'
    | 'NoClient'
    | 'NoMpiOnHost'
    | 'LauncherUnresolved'
    | 'NoSshd'
    | 'NoHostKeys'
    | 'NoSshdDirectory'
    | 'CannotBind';
  /** The host that ssh tried to reach, if the message names it. */
  readonly host?: string | undefined;
}

const NOT_FOUND = '(?:(?:command )?not found|No such file or directory)';

const MESSAGES: readonly (readonly [SshFailure['reason'], RegExp])[] = [
  // OpenSSH's client
  ['UnresolvedHost', /\bssh: Could not resolve hostname (?<host>[\w.-]{1,253}): /],
  ['ConnectionRefused', /\bssh: connect to host (?<host>[\w.:-]{1,253}) port \d+: Connection refused/],
  ['Unreachable', /\bssh: connect to host (?<host>[\w.:-]{1,253}) port \d+: /],
  ['ConnectionClosed', /^Connection to (?<host>[\w.:-]{1,253}) closed by remote host\./],
  ['PermissionDenied', /^(?:[\w.-]{1,64}@(?<host>[\w.:-]{1,253}): )?Permission denied \(publickey[\w,-]*\)/],
  ['KeyTooOpen', /^Permissions \d+ for '[^']{1,300}' are too open|^Load key "[^"]{1,300}": bad permissions/],
  ['HostKeyUnknown', /^Host key verification failed\./],
  ['NoUser', /^No user exists for uid \d+/],
  // Open MPI 4, Open MPI 5 and MPICH, when they find no ssh
  ['NoClient', /"plm_rsh_agent" was set to a path that could not be found/],
  ['NoClient', /^No available launching agents were found|execvp error on file (?:\/usr\/bin\/)?ssh /],
  // The shell on the other host, which does not find MPI's own daemon
  ['NoMpiOnHost', new RegExp(`[ /](?:orted|prted|hydra_pmi_proxy|hydra_bstrap_proxy): ${NOT_FOUND}`)],
  // The daemons of MPICH and of Intel MPI, which connect back to mpirun by its host's name
  [
    'LauncherUnresolved',
    /^\[(?:proxy|bstrap):.{1,400}\): (?:unable to get host address for|getaddrinfo returned error) /,
  ],
  // A shell or the container runtime, and then sshd itself
  ['NoSshd', new RegExp(`[ /"\`]sshd\\\\?["\`]?:? (?:executable file )?${NOT_FOUND}`, 'i')],
  ['NoHostKeys', /^sshd: no hostkeys available/],
  ['NoSshdDirectory', /^Missing privilege separation directory: /],
  ['CannotBind', /^Bind to port \d+ on \S+ failed: |^Cannot bind any address\./],
];

/** What one line of a log, or the `text` of a `LoggedError`, says went wrong with SSH. */
export function sshFailureIn(text: string): SshFailure | undefined {
  for (const [reason, pattern] of MESSAGES) {
    const match = pattern.exec(text);
    if (match) return { reason, host: match.groups?.['host'] };
  }
  return undefined;
}

/** Whether the other host was not there to answer, which need not be the fault of the process that says so. */
export const isHostMissing = ({ reason }: SshFailure): boolean =>
  ['UnresolvedHost', 'ConnectionRefused', 'Unreachable', 'ConnectionClosed'].includes(reason);
