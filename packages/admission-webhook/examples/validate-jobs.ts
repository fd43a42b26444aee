// Serves validation of training jobs with no cluster, and asks it about a job that has no image.
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { createLogger, Metrics } from '@muster/controller-runtime';
import { trainingKinds } from '@muster/crd-schema';
import { issueCertificate, ReviewServer, trainingHooks } from '../src/index.ts';

const host = '127.0.0.1';
const log = createLogger({}, { write: console.error });
const server = new ReviewServer({ hooks: trainingHooks(trainingKinds), metrics: new Metrics(), log });
const { ca, ...pair } = await issueCertificate({
  hosts: [host],
  notBefore: Date.now(),
  notAfter: Date.now() + 60_000,
});
const port = await server.listen({ host, port: 0 });
server.setCertificate(pair);

const Worker = { template: { spec: { containers: [{ name: 'jax' }] } } };
const object = { metadata: { name: 'demo' }, spec: { jaxReplicaSpecs: { Worker } } };
const review = {
  apiVersion: 'admission.k8s.io/v1',
  kind: 'AdmissionReview',
  request: { uid: '1', operation: 'CREATE', object },
};
const call = request({ host, port, ca, method: 'POST', path: '/validate-kubeflow-org-v1-jaxjob' });
const [response] = (await once(call.end(JSON.stringify(review)), 'response')) as [IncomingMessage];
console.log(await text(response));
await server.close();
