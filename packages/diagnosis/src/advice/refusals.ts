// Advice for a child that the API server refuses to create.

import { parseQuantity } from '@muster/kubernetes-api';

export function refusalRemedy(message: string): string {
  if (message.includes('failed calling webhook'))
    return 'The admission webhook does not answer, so have an administrator repair it.';
  if (/cannot create resource/.test(message))
    return "Have an administrator give the operator's ServiceAccount that RBAC permission.";
  if (message.includes('violates PodSecurity'))
    return "Give the pod template the securityContext that the message asks for, or have an administrator lower the namespace's Pod Security level.";
  if (/^Could not create (?!pod )/i.test(message))
    return 'Have the admission policy that it names allow the request.';
  return message.includes('webhook')
    ? 'Make the pod template comply with the admission webhook.'
    : 'Correct the pod template, or create what it names.';
}

export function quotaRemedy(message: string): string {
  if (message.includes('must specify'))
    return 'Give every container the requests and limits that the quota names.';
  const limits = amountsAfter('limited', message);
  const neverFits = [...amountsAfter('requested', message)].some(
    ([resource, amount]) => amount > (limits.get(resource) ?? amount),
  );
  return neverFits
    ? 'It asks for more than the whole quota. Ask for less, or have the quota raised.'
    : 'Wait for other work to end, ask for less, or have the quota raised.';
}

/** The amounts in a part of the API server's message, such as `requested: cpu=2,memory=1Gi`. */
function amountsAfter(label: string, message: string): Map<string, bigint> {
  const list = new RegExp(`${label}: (\\S+)`).exec(message)?.[1] ?? '';
  return new Map(
    list
      .replace(/[,.]$/, '')
      .split(',')
      .flatMap((pair) => {
        const [resource = '', text = ''] = pair.split('=');
        const amount = parseQuantity(text)?.nanos;
        return amount === undefined ? [] : [[resource, amount] as const];
      }),
  );
}
