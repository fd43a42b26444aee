import { logFlags } from '../logging/log-flags.ts';
import { flag } from './flag.ts';

/** The flags that every server program takes. */
export const serverFlags = {
  kubeconfig: flag.string({
    help: "The kubeconfig to use, instead of KUBECONFIG or the pod's service account.",
    placeholder: 'file',
  }),
  context: flag.string({
    help: 'The kubeconfig context to use, instead of the current one.',
    placeholder: 'name',
  }),
  namespace: flag.string({ help: 'Watch only this namespace.', placeholder: 'name' }),
  'metrics-bind-address': flag.string({
    help: 'Where to serve /metrics; 0 turns it off.',
    placeholder: 'address',
    default: ':8080',
  }),
  'health-probe-bind-address': flag.string({
    help: 'Where to serve /healthz and /readyz; 0 turns them off.',
    placeholder: 'address',
    default: ':8081',
  }),
  'kube-api-qps': flag.number({
    help: 'The most requests per second to send to the API server. No limit unless given and above 0.',
  }),
  'kube-api-burst': flag.integer({ help: 'How many requests may go at once within that limit.', min: 1 }),
  ...logFlags,
};
