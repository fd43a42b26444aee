import { flag, klogFlags, serverFlags } from '@muster/controller-runtime';
import { trainingKinds } from '@muster/crd-schema';
import { type ApiGroup, SERVABLE_GROUPS } from './groups.ts';

const PORT = { placeholder: 'port', min: 1, max: 65_535 };
const NO_ELECTION = 'Accepted and ignored: replicas agree without a leader.';

/** Every flag of Uniffle's and Kubeflow's Go webhooks, and a few of our own. */
export const webhookFlags = {
  ...serverFlags,
  namespace: flag.string({ help: 'Register for this namespace only.', placeholder: 'name' }),
  'api-group': flag.list({
    help: 'Serve only this API group. By default kubeflow.org and uniffle.apache.org are served.',
    placeholder: 'group',
    // The released type of this flag names only the default groups, and widening it would break programs that read it.
    choices: SERVABLE_GROUPS as readonly string[] as readonly ApiGroup[],
  }),
  'enable-scheme': flag.list({
    help: 'Of the training kinds, validate only this one.',
    placeholder: 'kind',
    choices: trainingKinds.map(({ kind }) => kind),
  }),
  'mpi-job-version': flag.choice({
    help: 'Of MPIJob, validate only this version. Both are validated by default.',
    placeholder: 'version',
    choices: ['v1', 'v2beta1'],
  }),
  'ignore-last-apps': flag.boolean({
    help: 'Let every shuffle server go without a drain, with a warning. Its data is lost.',
    default: false,
  }),

  port: flag.integer({ ...PORT, help: 'The HTTPS port: 9876, or 9443 for kubeflow.org alone.' }),
  'webhook-server-port': flag.integer({ ...PORT, help: 'Another name for --port.' }),
  host: flag.string({ help: 'Listen on this address only.', placeholder: 'address' }),
  'external-service': flag.string({
    help: 'The Service to register, in our own namespace: rss-webhook, or training-operator for kubeflow.org alone.',
    placeholder: 'name',
  }),
  'webhook-service-name': flag.string({ help: 'Another name for --external-service.', placeholder: 'name' }),
  url: flag.custom({
    help: 'Register this URL instead of a Service, to run outside the cluster.',
    placeholder: 'url',
    allowed: 'an https URL with no user, query or fragment',
    read(text) {
      const url = URL.canParse(text) ? new URL(text) : undefined;
      const isPlain = url?.protocol === 'https:' && url.href === url.origin + url.pathname;
      return isPlain ? url.href.replace(/\/+$/, '') : undefined;
    },
  }),
  register: flag.boolean({
    help: 'Create and repair the webhook configurations. Turning it off needs certificate files.',
    default: true,
  }),
  owner: flag.list({
    help: "A ClusterRole that owns an API group's configurations, so that deleting it removes them.",
    placeholder: 'group=name',
  }),

  'webhook-secret-name': flag.string({
    help: 'The Secret for our own certificate: rss-webhook-certs, or training-operator-webhook-cert for kubeflow.org alone.',
    placeholder: 'name',
  }),
  'certificate-validity': flag.duration({
    help: 'How long our own certificates last. They are renewed after two thirds of it.',
    default: '8760h',
  }),
  'server-cert-file': flag.string({ help: 'Serve this certificate, and issue none.', placeholder: 'file' }),
  'server-private-key-file': flag.string({ help: 'Its key.', placeholder: 'file' }),
  'ca-cert-file': flag.string({
    help: 'Its CA, for the caBundle. Leave it out if something else injects that.',
    placeholder: 'file',
  }),
  'check-period': flag.duration({
    help: 'How often the certificate and the registration are checked.',
    default: '10s',
  }),
  'shutdown-delay': flag.duration({
    help: 'How long to go on answering after SIGTERM, while the Service stops sending requests here.',
    default: '5s',
  }),

  'ignore-rss': flag.ignored({
    help: 'Accepted and ignored: a shuffle service can always be edited during an upgrade.',
    boolean: true,
  }),
  'leader-election': flag.ignored({ help: NO_ELECTION, boolean: true }),
  'leader-elect': flag.ignored({ help: NO_ELECTION, boolean: true }),
  'leader-election-id': flag.ignored(),
  'leader-election-namespace': flag.ignored(),
  ...klogFlags,
};
