import type { JobPolicy } from '../policy.ts';
import { avoidNodes } from './avoid-nodes.ts';
import { failureRules } from './failure-rules.ts';
import { finishOn } from './finish-on.ts';
import { lostNode } from './lost-node.ts';
import { restartScope } from './restart-scope.ts';
import { stallTimeout } from './stall-timeout.ts';
import { startupDeadline } from './startup-deadline.ts';
import { successPolicy } from './success-policy.ts';

/** The policies behind the `muster/` annotations. Failure rules come first, so that a user's rule overrides the rest. */
export const defaultPolicies: readonly JobPolicy[] = [
  failureRules,
  restartScope,
  startupDeadline,
  stallTimeout,
  lostNode,
  avoidNodes,
  finishOn,
  successPolicy,
];
